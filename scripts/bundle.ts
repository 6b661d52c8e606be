// Joins what tsc made into one file for each way to start. Node takes about a millisecond
// to load each ES module, which was half of the time that each took to start.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** The first two have many modules. The others have a default export, which require() would not unwrap. */
const INLINED = ["@bufbuild/protobuf", "uuid", "p-queue", "tinyqueue"];

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const { outputFiles } = await build({
  entryPoints: {
    tenon: "dist/broker/cli/main.js",
    call: "dist/broker/cli/call-main.js",
    background: "dist/broker/cli/background.js",
  },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  // Unlike an import, a require() waits until the code that needs it runs.
  format: "cjs",
  define: { "import.meta.url": "__filename" },
  external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
  banner: { js: `// Includes ${INLINED.join(", ")}, each under the licence in its own package.` },
  write: false,
});
// A daemon may start while this runs, and must not read half a file.
for (const { path, contents } of outputFiles) {
  writeFileSync(`${path}.new`, contents);
  renameSync(`${path}.new`, path);
}
