import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";

export const PROBE = readFileSync(join(import.meta.dirname, "probe.js"), "utf8");

/** The files of a probe plugin in the home. */
export const probe = (name, manifest = {}) => ({
  [`plugins/${name}/plugin.yaml`]: stringify({ node: "index.mjs", env: { NAME: name }, ...manifest }),
  [`plugins/${name}/index.mjs`]: PROBE,
});

export const attempt = async (broker, tool, target) => (await broker.call(tool, { target })).outcome;
