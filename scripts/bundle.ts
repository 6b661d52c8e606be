// Joins what tsc made into one file for each way to start. Node takes about a millisecond to load each
// ES module, which was half of the time that the command, the daemon or a plugin took to start.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

/** The first three have many modules. The others have a default export, which require() would not unwrap. */
const INLINED = ["@bufbuild/protobuf", "lossless-json", "uuid", "p-queue", "tinyqueue"];

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

async function bundle(options: BuildOptions): Promise<void> {
  const { outputFiles } = await build({
    ...options,
    outdir: "dist",
    bundle: true,
    platform: "node",
    external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
    banner: { js: `// May include ${INLINED.join(", ")}, each under the licence in its own package.` },
    write: false,
  });
  // A daemon may start while this runs, and must not read half a file.
  for (const { path, contents } of outputFiles) {
    writeFileSync(`${path}.new`, contents);
    renameSync(`${path}.new`, path);
  }
}

await bundle({
  entryPoints: {
    tenon: "dist/broker/cli/main.js",
    call: "dist/broker/cli/call-main.js",
    background: "dist/broker/cli/local/background.js",
  },
  // Unlike an import, a require() waits until the code that needs it runs.
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  define: { "import.meta.url": "__filename" },
});
await bundle({ entryPoints: { "lent-sdk": "sdk-ts/dist/index.js" }, format: "esm" });
