import type { TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import { didYouMean } from "../base/nearest.js";
import { pluginDown } from "./errors.js";
import { discover, type PluginDir } from "./manifest/discovery.js";
import { Plugin } from "./plugin.js";
import { InstalledPlugins } from "./python/installed.js";
import type { SupervisorParts } from "./runtime/lifecycle.js";

/** The installed plugins, by name. */
export class Catalog {
  readonly #dirs: readonly PluginDir[];
  readonly #parts: SupervisorParts;
  readonly #plugins = new Map<string, Plugin>();
  readonly #installed: InstalledPlugins;
  #warnings: string[] = [];

  constructor(dirs: readonly PluginDir[], parts: SupervisorParts) {
    this.#dirs = dirs;
    this.#parts = parts;
    this.#installed = new InstalledPlugins(parts.config.python, parts);
  }

  get warnings(): string[] {
    const known = [...this.#plugins.keys()];
    const unknown = this.#parts.config.pluginNames().filter((name) => !this.#plugins.has(name));
    return [
      ...this.#warnings,
      ...this.#installed.warnings,
      ...unknown.map(
        (name) => `config.yaml has plugins.${name}, which is not installed${didYouMean(name, known)}`,
      ),
    ];
  }

  /** Looks at the disk again. A running plugin stays, even if its files have gone. */
  scan(): void {
    const { found, warnings } = discover(this.#dirs, this.#installed.entryPoints);
    this.#warnings = warnings;
    const names = new Set(found.map(({ name }) => name));
    for (const plugin of this.#plugins.values()) {
      if (names.has(plugin.name) || !plugin.supervisor.isAtRest) continue;
      this.#plugins.delete(plugin.name);
      void plugin.log.close();
    }
    for (const entry of found) {
      const known = this.#plugins.get(entry.name);
      if (known) {
        known.path = entry.path;
        known.entryPoint = entry.entryPoint;
      } else this.#plugins.set(entry.name, new Plugin(entry, this.#parts));
    }
    this.#parts.registry.reserveNamespaces(this.#plugins.keys());
  }

  /** A scan that also brings Python's entry points up to date, for those who list all plugins. */
  async survey(): Promise<void> {
    await this.#installed.refresh({ force: false });
    this.scan();
  }

  /** A scan that asks Python only if one of the names, or of what they depend on, is in no folder. */
  async seek(names: readonly string[]): Promise<void> {
    this.scan();
    if (this.withDependencies(names).every((name) => this.#plugins.has(name))) return;
    await this.#installed.refresh({ force: true });
    this.scan();
  }

  /** Like `get`, but finds an entry point that nobody has listed yet. */
  async lookUp(name: string): Promise<Plugin> {
    if (!this.#plugins.has(name)) await this.seek([name]);
    return this.get(name);
  }

  withDependencies(names: readonly string[]): string[] {
    const wanted = new Set(names);
    for (const name of wanted) {
      for (const dependency of Object.keys(this.find(name)?.manifestIfSound()?.depends ?? {}))
        wanted.add(dependency);
    }
    return [...wanted];
  }

  /** Drops what is held for a plugin in memory. The next scan finds it afresh if it is still there. */
  forget(plugin: Plugin): void {
    this.#plugins.delete(plugin.name);
  }

  /** Ordered by name. */
  all(): Plugin[] {
    return [...this.#plugins.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  find(name: string): Plugin | undefined {
    return this.#plugins.get(name);
  }

  get(name: string): Plugin {
    if (!this.#plugins.has(name)) this.scan();
    const plugin = this.#plugins.get(name);
    if (plugin) return plugin;
    throw brokerError(
      "PLUGIN_NOT_FOUND",
      `There is no plugin "${name}"${didYouMean(name, this.#plugins.keys())}`,
    );
  }

  /** Why a tool is missing, if that is because its plugin does not run. */
  explainMissing(toolId: string): TenonError | undefined {
    const plugin =
      this.#plugins.get(toolId.split(".", 1)[0] ?? "") ??
      this.all().find(({ offering }) => offering.hasOffered(toolId));
    const state = plugin?.supervisor.state;
    if (!plugin || !state) return undefined;
    if (state.name === "failed") return pluginDown(plugin.name, state.name, state.reason);
    if (state.name === "starting") return pluginDown(plugin.name, state.name);
    if (state.name !== "available") return undefined;
    const message = `There is no tool "${toolId.slice(0, 200)}": its plugin is not loaded (tenon plugin load ${plugin.name})`;
    return brokerError("TOOL_NOT_FOUND", message);
  }
}
