// Serves a module whose default export is a plugin: node main.js /path/to/entry
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { inspect } from "node:util";
import { messageOf } from "#sdk/errors";
import { SERVE, type Servable, takeLaunch } from "#sdk/plugin/launch";
import { loadModule } from "./load.js";

function fail(message: string): never {
  process.stderr.write(`${message}\n`);
  process.exit(1);
}

/** A compiler that turns `export default` into CommonJS leaves it one level down. */
function pluginIn(exported: unknown): Servable | undefined {
  const candidates = [exported, Object(exported).default];
  return candidates.find((candidate) => typeof candidate?.[SERVE] === "function");
}

/** A syntax error from import() does not say where it is, but `node --check` does. */
function explain(error: unknown, entry: string): string {
  if (error instanceof SyntaxError && /\.[cm]?js$/.test(entry)) {
    const { status, stderr } = spawnSync(process.execPath, ["--check", entry], { encoding: "utf8" });
    if (status === 1) return withoutInternals(stderr);
  }
  return withoutInternals(error instanceof Error ? (error.stack ?? error.message) : inspect(error));
}

/** The broker shows only the last lines of a failed start, so none is spent on Node's own frames. */
function withoutInternals(stack: string): string {
  return stack.replace(/^(\s+at .*\bnode:.*|Node\.js v.*)$\n?/gm, "").trim();
}

async function main(path: string | undefined): Promise<never> {
  if (!path) fail("Usage: node main.js ENTRY");
  const entry = resolve(path);
  if (!existsSync(entry)) fail(`Cannot load ${entry}: there is no such file`);
  // Before any of the plugin's code runs, since that may start a child.
  const launch = takeLaunch();
  const exports = await loadModule(entry).catch((error) =>
    fail(`${explain(error, entry)}\nCannot load ${entry}: ${messageOf(error)}`),
  );
  const plugin = pluginIn(exports.default);
  if (!plugin) {
    const fault = "default" in exports ? "its default export is not a plugin" : "it has no default export";
    fail(`Cannot serve ${entry}: ${fault}. Write: export default definePlugin({ name, version, tools })`);
  }
  // The copy of the SDK that made the plugin serves it, so the two always agree.
  return plugin[SERVE](launch);
}

await main(process.argv[2]).catch((error) => fail(messageOf(error)));
