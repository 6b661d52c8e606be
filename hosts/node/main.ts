// Serves a module whose default export is a plugin: node main.js /path/to/entry
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "#sdk/message-of";
import { type Launch, SERVE, type Servable, takeLaunch } from "#sdk/plugin/launch";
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

function failToLoad(entry: string, error: unknown): never {
  const summary = `Cannot load ${entry}: ${messageOf(error)}`;
  if (!(error instanceof Error)) fail(summary);
  // The broker shows only the last lines of a failed start, so none is spent on the loaders' frames.
  const frames = (error.stack ?? "")
    .split("\n")
    .filter((line) => /^\s+at (?!.*(node:|\/(esbuild|tsx|hosts\/node)\/))/.test(line));
  const report = [summary, ...frames].join("\n");
  if (!(error instanceof SyntaxError)) fail(report);
  // Only as it dies of a syntax error does Node show the file, the line and the place in it.
  const place = error.stack?.match(/^.*?\^+\n/s)?.[0] ?? "";
  error.stack = place + report;
  throw error;
}

function launchOrFail(): Launch {
  try {
    return takeLaunch();
  } catch (error) {
    fail(messageOf(error));
  }
}

async function main(path: string | undefined): Promise<never> {
  if (!path) fail("Usage: node main.js ENTRY");
  const entry = resolve(path);
  if (!existsSync(entry)) fail(`Cannot load ${entry}: there is no such file`);
  // Before any of the plugin's code runs, since that may start a child.
  const launch = launchOrFail();
  const exports = await loadModule(entry).catch((error) => failToLoad(entry, error));
  const plugin = pluginIn(exports.default);
  if (!plugin) {
    const fault = "default" in exports ? "its default export is not a plugin" : "it has no default export";
    fail(`Cannot serve ${entry}: ${fault}. Write: export default definePlugin({ name, version, tools })`);
  }
  // The copy of the SDK that made the plugin serves it, so the two always agree.
  return plugin[SERVE](launch);
}

await main(process.argv[2]);
