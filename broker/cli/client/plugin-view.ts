import type { InstalledPackage, PluginStatus } from "#gen/admin";
import type { PluginHealth } from "#gen/plugin";
import { indented, oneLine, print, printFields, printTable } from "../terminal/output.js";

const SHORT_DIGEST_LENGTH = "sha256:".length + 12;

/** A table of the plugins, and below it whatever is wrong with any of them. */
export async function printPlugins(plugins: readonly PluginStatus[]): Promise<void> {
  await printTable({
    headings: ["PLUGIN", "VERSION", "STATE", "HEALTH", "SANDBOX", "PID", "RESTARTS", "TOOLS", "DESCRIPTION"],
    rows: plugins.flatMap(rowsOf),
    whenEmpty: "There are no plugins. Add one with `tenon plugin add`.",
  });
  for (const plugin of plugins) {
    const problems = problemsOf(plugin);
    if (problems.length > 0) await print(`\n${oneLine(plugin.name)}:\n${indented(problems.join("\n"))}`);
  }
}

/** The plugin's row, and one for each of its replicas. */
function rowsOf(plugin: PluginStatus): string[][] {
  const { name, version, health, sandbox, pid, restarts, tools, description, replicas } = plugin;
  const ownPid = replicas.length > 0 ? "" : `${pid ?? ""}`;
  return [
    [
      name,
      version,
      stateOf(plugin),
      wordFor(health),
      sandbox,
      ownPid,
      `${restarts}`,
      `${tools.length}`,
      description,
    ],
    ...replicas.map(({ number, state, health, pid, restarts, runningCalls }) => [
      `${name}#${number}`,
      "",
      state,
      wordFor(health),
      "",
      `${pid ?? ""}`,
      `${restarts}`,
      "",
      `running calls: ${runningCalls}`,
    ]),
  ];
}

function stateOf({ state, debugging }: PluginStatus): string {
  return debugging ? `${state} (debugging)` : state;
}

/** Where the plugins that `plugin add` copied came from. */
export async function printOrigins(plugins: readonly PluginStatus[]): Promise<void> {
  const rows = plugins.flatMap(({ name, installed }) =>
    installed
      ? [[name, installed.digest.slice(0, SHORT_DIGEST_LENGTH), installed.signer, originOf(installed)]]
      : [],
  );
  if (rows.length === 0) return;
  await print("");
  await printTable({ headings: ["PLUGIN", "DIGEST", "SIGNER", "ORIGIN"], rows, whenEmpty: "" });
}

function originOf({ origin, resolved }: InstalledPackage): string {
  return resolved ? `${origin} (${resolved})` : origin;
}

function wordFor(health: PluginHealth | undefined): string {
  return health ? (health.healthy ? "healthy" : "unhealthy") : "";
}

/** What a plugin that has just started offers, and what it may do. */
export async function printPlugin(plugin: PluginStatus): Promise<void> {
  const { installed } = plugin;
  await printFields({
    Plugin: `${plugin.name} ${plugin.version}`.trim(),
    State: stateOf(plugin),
    Path: plugin.path,
    Origin: installed && originOf(installed),
    Digest: installed?.digest,
    Signer: installed?.signer,
    Previous: installed?.previousVersion,
    Permissions: plugin.permissions.join(", ") || "none",
    Sandbox: plugin.sandbox,
    Tools: plugin.tools.join(", "),
    Commands: plugin.commands.map(({ name }) => name).join(", "),
  });
  for (const problem of problemsOf(plugin)) await print(problem);
}

function problemsOf({ state, reason, health, warnings, replicas }: PluginStatus): string[] {
  // Replicas that share the plugin's problem would only repeat it.
  const failing = replicas.filter((replica) => replica.reason && !reason.startsWith(replica.reason));
  return [
    ...(reason ? [`${state}: ${reason}`] : []),
    ...(health && !health.healthy ? [`unhealthy: ${health.message || "it gave no reason"}`] : []),
    ...failing.map((replica) => `replica ${replica.number} ${replica.state}: ${replica.reason}`),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}
