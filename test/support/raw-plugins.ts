import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { stringify } from "yaml";
import type { TestBroker } from "./broker.js";

/** The tests start hundreds of raw plugins, and as one file each loads in a third of the time. */
function bundle() {
  const program = join(import.meta.dirname, "dist/raw-plugin.js");
  // Another worker may be starting the program, and must not read half a file.
  const draft = `${program}.${process.pid}`;
  buildSync({
    entryPoints: [join(import.meta.dirname, "raw-plugin.js")],
    outfile: draft,
    bundle: true,
    platform: "node",
    format: "esm",
    minify: true,
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
  });
  renameSync(draft, program);
  return program;
}

const PROGRAM = bundle();

/**
 * The files of a plugin that raw-plugin.js runs, for `files` or `broker.write`. The script is the body of
 * an async function that runs before it connects, and sees what raw-plugin.js has in `scope`:
 *
 *   rawPlugin("mute", "plugin.on.healthCheck = () => never", { permissions: [] })
 */
export function rawPlugin(name: string, script = "", manifest = {}, dir = `plugins/${name}`) {
  return {
    [`${dir}/script.js`]: script,
    [`${dir}/plugin.yaml`]: stringify({
      command: [process.execPath, PROGRAM],
      ...manifest,
      env: { RAW_NAME: name, ...manifest.env },
    }),
  };
}

/** What the home's raw plugins have noted, such as "ledger activate". With a name, that plugin's events. */
export function journal(broker: TestBroker, name?: string) {
  const file = join(broker.home.root, "journal");
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  if (name === undefined) return lines;
  return lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
}
