import type { PluginStatus } from "#gen/admin";
import { indented, print, printFields, printTable } from "./output.js";
import { oneLine } from "./printable.js";

/** A table of the plugins, and below it whatever is wrong with any of them. */
export async function printPlugins(plugins: readonly PluginStatus[]): Promise<void> {
  await printTable({
    headings: ["PLUGIN", "VERSION", "STATE", "HEALTH", "SANDBOX", "PID", "RESTARTS", "TOOLS", "DESCRIPTION"],
    rows: plugins.map(({ name, version, state, health, sandbox, pid, restarts, tools, description }) => [
      name,
      version,
      state,
      health ? (health.healthy ? "healthy" : "unhealthy") : "",
      sandbox,
      `${pid ?? ""}`,
      `${restarts}`,
      `${tools.length}`,
      description,
    ]),
    whenEmpty: "There are no plugins. Add one with `tenon plugin add`.",
  });
  for (const plugin of plugins) {
    const troubles = troublesOf(plugin);
    if (troubles.length > 0) await print(`\n${oneLine(plugin.name)}:\n${indented(troubles.join("\n"))}`);
  }
}

/** What a plugin that has just started offers, and what it may do. */
export async function printPlugin(plugin: PluginStatus): Promise<void> {
  await printFields({
    Plugin: `${plugin.name} ${plugin.version}`.trim(),
    State: plugin.state,
    Path: plugin.path,
    Permissions: plugin.permissions.join(", ") || "none",
    Sandbox: plugin.sandbox,
    Tools: plugin.tools.join(", "),
    Commands: plugin.commands.map(({ name }) => name).join(", "),
  });
  for (const trouble of troublesOf(plugin)) await print(trouble);
}

function troublesOf({ state, reason, health, warnings }: PluginStatus): string[] {
  return [
    ...(reason ? [`${state}: ${reason}`] : []),
    ...(health && !health.healthy ? [`unhealthy: ${health.message || "it gave no reason"}`] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}
