import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "#sdk/errors";
import { Config } from "../../../base/config/config.js";
import { brokerError } from "../../../base/errors.js";
import { currentHome, type Home, homeAt } from "../../../base/home/home.js";
import { stringifyExact } from "../../../base/json/exact.js";
import { deferred, unlessAborted } from "../../../base/waiting.js";
import { WorkerPool } from "../../../base/workers/pool.js";
import { runDaemon } from "../../../daemon/daemon.js";
import type { PluginHost } from "../../../plugins/host.js";
import { type Manifest, readManifest } from "../../../plugins/manifest/manifest.js";
import { assignKeyValues, parseKeyValues } from "../../input/key-values.js";
import { SchemaView } from "../../input/schema.js";
import { usageError } from "../../terminal/failure.js";
import { interruptibly } from "../../terminal/interrupt.js";
import { type JsonOption, printJson } from "../../terminal/json.js";
import { indented, note, print } from "../../terminal/output.js";
import { linkIntoHome } from "../dev/link.js";
import { type CheckResult, fault, resultOf } from "./findings.js";
import { verifyPlugin } from "./verify.js";

export interface VerifyFlags extends JsonOption {
  readonly config?: string[];
  readonly secret?: string[];
  readonly plugins?: string[];
  readonly timeout: number;
}

/** In place of TENON_DATABASE, since what a plugin on trial writes must never reach the user's own database. */
const OWN_DATABASE = "";

export async function verify(path: string, flags: VerifyFlags): Promise<void> {
  const results: CheckResult[] = [];
  const report = (result: CheckResult): void => {
    results.push(result);
    if (!flags.json) void print(format(result));
  };
  await runChecks(resolve(path), flags, report);
  if (flags.json) await printJson(results);
  const failed = results.filter(({ outcome }) => outcome === "failed").map(({ check }) => check);
  if (failed.length === 0) return note(`${path} follows the protocol`);
  throw brokerError("VERIFY_FAILED", `${path} failed these checks: ${failed.join(", ")}`);
}

async function runChecks(
  source: string,
  flags: VerifyFlags,
  report: (result: CheckResult) => void,
): Promise<void> {
  const secrets = (flags.secret ?? []).map(secretFromEnvironment);
  let manifest: Manifest;
  try {
    manifest = readManifest(source);
  } catch (error) {
    const remedy =
      "A plugin is a folder whose plugin.yaml says how to start it, such as command: [./program]";
    return report(resultOf("manifest", [fault(messageOf(error), remedy)]));
  }
  const { name, configSchemaJson } = manifest;
  const config = assignKeyValues({}, parseKeyValues(flags.config ?? []), SchemaView.parse(configSchemaJson));
  report(resultOf("manifest", []));

  await interruptibly(async (signal) => {
    const root = await mkdtemp(join(tmpdir(), "tenon-verify-"));
    // The user's cache saves preparing Python on every run.
    const home = { ...homeAt(root), cacheDir: currentHome().cacheDir };
    try {
      // JSON is YAML. The daemon must leave the plugin alone, since the checks start it.
      await writeFile(home.configFile, stringifyExact({ plugins: { [name]: { enabled: false, config } } }));
      linkIntoHome(home, name, source);
      await withOwnDaemon(home, { pluginDirs: flags.plugins ?? [], signal }, async (host) => {
        const plugin = host.catalog.get(name);
        for (const [key, value] of secrets) plugin.setup.giveSecret(key, value);
        const { limits } = Config.load(home, OWN_DATABASE);
        const workers = new WorkerPool(limits);
        const options = { signal, report, progress: note, timeoutMs: flags.timeout, limits, workers };
        await verifyPlugin(plugin, host, options).finally(() => workers.close());
      });
    } finally {
      await rm(home.root, { recursive: true, force: true });
    }
  });
}

function secretFromEnvironment(key: string): [string, string] {
  // Neither message repeats the argument, which may be the secret itself.
  if (key.includes("=")) {
    throw usageError("A secret is never an argument. Put it in the variable KEY, and give --secret KEY.");
  }
  const value = process.env[key];
  if (!value) throw usageError("--secret names a variable of the environment, and that one is not set");
  return [key, value];
}

/** Runs a whole daemon in this process, so that the plugin finds every service. */
async function withOwnDaemon(
  home: Home,
  { pluginDirs, signal }: { pluginDirs: string[]; signal: AbortSignal },
  use: (host: PluginHost) => Promise<void>,
): Promise<void> {
  const shutdown = new AbortController();
  const ready = deferred<PluginHost>();
  const onReady = (_failed: string[], host: PluginHost): void => ready.resolve(host);
  const running = runDaemon(home, {
    pluginDirs,
    databaseUrl: OWN_DATABASE,
    signal: shutdown.signal,
    onReady,
  });
  try {
    await use(await unlessAborted(signal, Promise.race([ready.promise, running.then(() => ready.promise)])));
  } finally {
    shutdown.abort();
    await running;
  }
}

function format({ check, outcome, findings }: CheckResult): string {
  const label = outcome === "failed" ? "FAILED" : outcome;
  const details = findings.map(({ severity, problem, remedy }) =>
    indented(indented(`${problem}\n${severity === "note" ? "" : "To fix it: "}${remedy}`)),
  );
  return [`${label.padEnd("skipped".length)} ${check}`, ...details].join("\n");
}
