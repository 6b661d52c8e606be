import type { TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import { didYouMean } from "../base/nearest.js";
import { discover, type PluginDir } from "./manifest/discovery.js";
import type { Manifest } from "./manifest/manifest.js";
import { Plugin, type PluginDeps } from "./plugin.js";
import { InstalledPlugins } from "./python/installed.js";
import { pluginDown } from "./runtime/replica.js";

/** The installed plugins by name, and which of them depend on which. */
export class Catalog {
  readonly #dirs: readonly PluginDir[];
  readonly #deps: PluginDeps;
  readonly #plugins = new Map<string, Plugin>();
  readonly #installed: InstalledPlugins;
  #warnings: string[] = [];

  constructor(dirs: readonly PluginDir[], deps: PluginDeps) {
    this.#dirs = dirs;
    this.#deps = deps;
    this.#installed = new InstalledPlugins(deps.config.python, deps);
  }

  get warnings(): string[] {
    const known = [...this.#plugins.keys()];
    const unknown = this.#deps.config.pluginNames().filter((name) => !this.#plugins.has(name));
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
      if (names.has(plugin.name) || !plugin.supervisor.isStopped) continue;
      this.#plugins.delete(plugin.name);
      void plugin.log.close();
    }
    for (const entry of found) {
      const known = this.#plugins.get(entry.name);
      if (known) {
        known.path = entry.path;
        known.entryPoint = entry.entryPoint;
      } else this.#plugins.set(entry.name, new Plugin(entry, this.#deps));
    }
    this.#deps.registry.reserveNamespaces(this.#plugins.keys());
  }

  /** Scans the folders and Python's entry points, for a listing of all plugins. */
  async scanAll(): Promise<void> {
    await this.#installed.refresh({ force: false });
    this.scan();
  }

  /** Scans the folders, and asks Python only if a named plugin or one of its dependencies is in none of them. */
  async scanFor(names: readonly string[]): Promise<void> {
    this.scan();
    if (this.withDependencies(names).every((name) => this.#plugins.has(name))) return;
    await this.#installed.refresh({ force: true });
    this.scan();
  }

  /** Like `get`, but it also finds an entry point that no scan has seen yet. */
  async lookUp(name: string): Promise<Plugin> {
    if (!this.#plugins.has(name)) await this.scanFor([name]);
    return this.get(name);
  }

  /** The names, with all that they depend on, directly or not. */
  withDependencies(names: readonly string[]): string[] {
    const wanted = new Set(names);
    for (const name of wanted) {
      for (const dependency of Object.keys(this.find(name)?.tryReadManifest()?.depends ?? {}))
        wanted.add(dependency);
    }
    return [...wanted];
  }

  /** The plugins that a manifest depends on. Throws if one is missing, or if they lead back to it. */
  dependenciesOf({ name: root, depends }: Manifest): Plugin[] {
    const seen = new Set<string>();
    const checkForCycle = (path: string[], next: Manifest["depends"] = {}): void => {
      for (const name of Object.keys(next)) {
        if (name === root)
          throw brokerError("DEPENDENCY", `Plugins depend on each other: ${[...path, name].join(" → ")}`);
        if (seen.has(name)) continue;
        seen.add(name);
        checkForCycle([...path, name], this.find(name)?.tryReadManifest()?.depends);
      }
    };
    checkForCycle([root], depends);
    return Object.entries(depends).map(([name, range]) => {
      const dependency = this.find(name);
      if (dependency) return dependency;
      throw brokerError("DEPENDENCY", `${root} depends on ${name} ${range}, which is not installed`);
    });
  }

  /** The running or idle plugins that depend on this one, and with `starting` also those that are still starting. */
  dependentsOf({ name }: Plugin, { starting = false } = {}): Plugin[] {
    return this.all().filter((other) => {
      const { state, loadedManifest } = other.supervisor;
      const manifest = starting && state.name === "starting" ? other.tryReadManifest() : loadedManifest;
      return Object.hasOwn(manifest?.depends ?? {}, name);
    });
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
      this.all().find(({ registrations }) => registrations.hasPublished(toolId));
    const state = plugin?.supervisor.state;
    if (!plugin || !state) return undefined;
    if (plugin.registrations.withheld.some(({ id }) => id === toolId))
      return brokerError(
        "TOOL_WITHHELD",
        `${toolId} is new or has changed, and is withheld until the operator runs "tenon plugin accept ${plugin.name}"`,
      );
    if (state.name === "failed") return pluginDown(plugin.name, state.name, state.reason);
    if (state.name === "starting") return pluginDown(plugin.name, state.name);
    if (state.name !== "available") return undefined;
    const message = `There is no tool "${toolId.slice(0, 200)}": its plugin is not loaded (tenon plugin load ${plugin.name})`;
    return brokerError("TOOL_NOT_FOUND", message);
  }
}
