import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { TestBroker } from "./broker.js";

/**
 * The files of a plugin that raw-plugin.js runs, for `files` or `broker.write`. The script is the body of
 * an async function that runs before it connects, and sees `plugin`, `fs`, `spawn`, `sleep` and `never`:
 *
 *   rawPlugin("mute", "plugin.on.healthCheck = () => never", { permissions: [] })
 */
export function rawPlugin(name: string, script = "", manifest = {}, dir = `plugins/${name}`) {
  return {
    [`${dir}/script.js`]: script,
    [`${dir}/plugin.yaml`]: stringify({
      command: [process.execPath, join(import.meta.dirname, "raw-plugin.js")],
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
