// Brings the plugins in line with a config.yaml that has changed.
import { messageOf } from "#sdk/errors";
import type { Config } from "../base/config/config.js";
import type { PluginHost } from "./host.js";
import type { Plugin } from "./plugin.js";

/** A running process is told of these keys of its section. Any other takes a new process. */
const TOLD_KEYS = ["config", "secrets", "secrets_from", "enabled", "pin_tools", "start", "idle_timeout"];
/** Keys outside `plugins` that every process is started with. */
export const LAUNCH_KEYS = [
  "sandbox",
  "plugin_memory_limit",
  "limits.health_interval",
  "limits.max_log_line_bytes",
];
/** Those that go into every context. */
const CONTEXT_KEYS = /^(settings|llm\.(chat|embedding)_model|limits\.kill_timeout)$/;

/** Throws if a plugin that would run would refuse its config, or lack a secret. It changes nothing. */
export function checkPlugins({ catalog }: PluginHost, next: Config, changed: readonly string[]): void {
  for (const plugin of catalog.all()) {
    const settings = next.plugin(plugin.name);
    const manifest = plugin.supervisor.loadedManifest ?? plugin.tryReadManifest();
    if (
      manifest &&
      settings.enabled !== false &&
      (!plugin.supervisor.isStopped || keysOf(plugin, changed).length > 0)
    )
      plugin.setup.settings(manifest, settings);
  }
}

/** Gives a message for each plugin that did not take its new settings. */
export async function reconfigurePlugins(
  host: PluginHost,
  config: Config,
  changed: readonly string[],
): Promise<string[]> {
  const { catalog } = host;
  const failures: string[] = [];
  const undone = new Set<string>();
  await catalog.scanFor(config.pluginNames());
  const isUnwanted = (plugin: Plugin): boolean => !host.isEnabled(plugin);
  // One that others depend on can be unloaded only after them.
  const apply = async (plugin: Plugin): Promise<void> => {
    if (isUnwanted(plugin))
      for (const other of catalog.dependentsOf(plugin).filter(isUnwanted)) await apply(other);
    await applyTo(plugin, { host, config, changed, undone });
  };
  for (const plugin of catalog.all()) {
    await apply(plugin).catch((error: unknown) => failures.push(`${plugin.name}: ${messageOf(error)}`));
  }
  // Loading a plugin reads the file again, which brings back a section that was undone.
  for (const name of undone) config.revert(name);
  // The section of a plugin that is not installed has nothing to be applied to.
  for (const key of changed) {
    const [section, name = ""] = key.split(".");
    if (section === "plugins" && !catalog.find(name)) config.markApplied(name);
  }
  return failures;
}

async function applyTo(
  plugin: Plugin,
  {
    host,
    config,
    changed,
    undone,
  }: { host: PluginHost; config: Config; changed: readonly string[]; undone: Set<string> },
): Promise<void> {
  const { name, supervisor, setup } = plugin;
  const own = keysOf(plugin, changed);
  plugin.registrations.applyPins();
  const isOutdated = supervisor.sessions.some(
    ({ launch, settings }) => !settings || !setup.hasSettings(launch.plan.manifest, settings),
  );
  if (!host.isEnabled(plugin)) {
    if (own.includes("enabled") && supervisor.state.name !== "available") await host.unload(name);
  } else if (supervisor.isStopped) {
    if (own.length > 0) await host.load(name);
  } else if (
    own.some((key) => !TOLD_KEYS.includes(key)) ||
    (supervisor.state.name !== "idle" && changed.some((key) => LAUNCH_KEYS.includes(key)))
  ) {
    await host.reload(name, { build: false });
  } else if (isOutdated || changed.some((key) => CONTEXT_KEYS.test(key))) {
    await plugin.applySettings(() => {
      undone.add(name);
      config.revert(name);
    });
  }
  plugin.onDemand.follow();
  config.markApplied(name);
}

function keysOf({ name }: Plugin, changed: readonly string[]): string[] {
  const prefix = `plugins.${name}.`;
  return changed.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
}
