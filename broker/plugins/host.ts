import { messageOf, type TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import { ACT_AS_CALLER } from "../base/names.js";
import { unlessAborted } from "../base/waiting.js";
import { Permissions } from "../policy/access/permissions.js";
import type { Catalog } from "./catalog.js";
import { checkVersion, dependenciesOf, dependentsOf, startingDependentsOf } from "./dependencies.js";
import { pluginDown, startFailure } from "./errors.js";
import { checkRequires, commandOf, type Manifest } from "./manifest/manifest.js";
import type { Plugin } from "./plugin.js";
import { inheritedEnvironment } from "./process/environment.js";
import { runStep, type Task } from "./process/steps.js";
import { type Program, PythonEnvironments } from "./python/environments.js";
import { Launch } from "./runtime/launch.js";
import type { Startup, SupervisorParts } from "./runtime/lifecycle.js";
import type { Sandbox } from "./sandbox/sandbox.js";
import { Sandboxes } from "./sandbox/sandboxes.js";

interface StartOptions {
  readonly progress?: Task["progress"];
  /** Gives up the build, and the preparing of an environment. */
  readonly signal?: AbortSignal;
  /** Runs the manifest's `build` first. */
  readonly build?: boolean;
  /** The further permissions that the operator agrees to. Only a reload asks. */
  readonly acceptPermissions?: readonly string[];
}

/** Starts and stops plugins in the order that their dependencies ask for. */
export class PluginHost {
  readonly catalog: Catalog;
  readonly environments: PythonEnvironments;
  readonly sandboxes: Sandboxes;
  readonly #parts: SupervisorParts;
  /** So that a plugin that several depend on is tried once, and not once for each. */
  readonly #loading = new Map<Plugin, Promise<void>>();
  #closing = false;

  constructor(catalog: Catalog, parts: SupervisorParts) {
    this.catalog = catalog;
    this.environments = new PythonEnvironments(parts);
    this.sandboxes = new Sandboxes(parts);
    this.#parts = parts;
  }

  /** Settles once each enabled plugin is active or has failed. */
  async startAll(): Promise<void> {
    await this.catalog.seek(this.#parts.config.pluginNames());
    const enabled = this.catalog.all().filter((plugin) => this.#isEnabled(plugin));
    await Promise.allSettled(enabled.map((plugin) => this.#load(plugin, {})));
  }

  /** Each plugin stops after those that depend on it. */
  async stopAll(): Promise<void> {
    this.#closing = true;
    const stopping = new Map<Plugin, Promise<void>>();
    const stop = (plugin: Plugin): Promise<void> => {
      const stopped =
        stopping.get(plugin) ??
        Promise.resolve()
          .then(() => Promise.all(dependentsOf(plugin, this.catalog).map(stop)))
          .then(() => plugin.supervisor.unload())
          .then(() => plugin.log.close());
      stopping.set(plugin, stopped);
      return stopped;
    };
    await Promise.all(this.catalog.all().map(stop));
  }

  async load(name: string, options: StartOptions = {}): Promise<Plugin> {
    const plugin = await this.#enable(name);
    await this.#load(plugin, options);
    return plugin;
  }

  /** Loads a plugin that is not running. */
  async reload(name: string, options: StartOptions = {}): Promise<Plugin> {
    const plugin = await this.#enable(name);
    await plugin.supervisor.reload(this.#startup(plugin, { acceptPermissions: [], ...options, build: true }));
    return plugin;
  }

  async unload(name: string): Promise<Plugin> {
    const plugin = this.catalog.get(name);
    this.checkUnneeded(plugin);
    this.#parts.config.setPluginEnabled(name, false);
    // A load that follows must not share the fate of one that this interrupts.
    this.#loading.delete(plugin);
    await plugin.supervisor.unload();
    return plugin;
  }

  /** Does all that comes before a start. Gives the maker of processes that no supervisor watches. */
  async prepare(plugin: Plugin, task: Task): Promise<() => Launch> {
    const plan = await this.#startup(plugin, { ...task, build: true }).plan(task.signal);
    return () => new Launch(plan, this.#parts, plugin.log);
  }

  checkUnneeded(plugin: Plugin): void {
    const dependents = [
      ...dependentsOf(plugin, this.catalog),
      ...startingDependentsOf(plugin, this.catalog),
    ].map(({ name }) => name);
    if (dependents.length === 0) return;
    throw brokerError(
      "DEPENDENCY",
      `${plugin.name} is needed by ${dependents.join(", ")}: unload that first`,
    );
  }

  /** The operator's word wins over the manifest's. One that acts as its caller has no rights to the services. */
  permissionsOf(manifest: Manifest): readonly string[] {
    const permissions = this.#parts.config.plugin(manifest.name).permissions ?? manifest.permissions;
    if (!this.#actsAsCaller(manifest.name)) return permissions;
    return [ACT_AS_CALLER, ...permissions.filter((name) => name === "network")];
  }

  #actsAsCaller(name: string): boolean {
    return this.#parts.config.plugin(name).actAsCaller ?? this.catalog.find(name)?.origin === "builtin";
  }

  /** The operator should not believe that a list limits a plugin whose rights are its callers'. */
  #checkGrant({ name }: Plugin): void {
    const idle = this.#parts.config.plugin(name).permissions?.filter((held) => held !== "network") ?? [];
    if (idle.length === 0 || !this.#actsAsCaller(name)) return;
    const remedy = `take them out of plugins.${name}.permissions, or set plugins.${name}.act_as_caller to false`;
    throw startFailure(
      `${name} acts as its caller, so it cannot hold ${idle.join(", ")}: ${remedy}`,
      "INVALID_CONFIG",
    );
  }

  /** Installing a Python package is not yet asking to run it. */
  #isEnabled({ name, entryPoint }: Plugin): boolean {
    return this.#parts.config.plugin(name).enabled ?? !entryPoint;
  }

  /** Asking for a plugin is asking for what it depends on too. */
  async #enable(name: string): Promise<Plugin> {
    this.#parts.config.refreshPlugins();
    await this.catalog.seek([name]);
    const plugin = this.catalog.get(name);
    for (const next of this.catalog.withDependencies([name])) {
      const found = this.catalog.find(next);
      if (found && !this.#isEnabled(found))
        this.#parts.config.setPluginEnabled(next, found.entryPoint ? true : undefined);
    }
    return plugin;
  }

  #load(plugin: Plugin, options: StartOptions): Promise<void> {
    const loading: Promise<void> =
      this.#loading.get(plugin) ??
      plugin.supervisor.load(this.#startup(plugin, options)).finally(() => {
        if (this.#loading.get(plugin) === loading) this.#loading.delete(plugin);
      });
    this.#loading.set(plugin, loading);
    return loading;
  }

  #startup(plugin: Plugin, options: StartOptions): Startup {
    const { progress = () => {}, build, acceptPermissions } = options;
    return {
      plan: async (signal) => {
        if (this.#closing) throw pluginDown(plugin.name, "stopping", "the daemon is shutting down");
        const manifest = plugin.readManifest();
        checkRequires(manifest);
        this.#checkGrant(plugin);
        if (acceptPermissions) this.#checkConsent(plugin, manifest, acceptPermissions);
        const dependencies = dependenciesOf(manifest, this.catalog);
        const needed = dependencies.map((dependency) =>
          this.#awaitDependency(manifest, dependency, progress),
        );
        await unlessAborted(signal, Promise.all(needed));
        const task: Task = {
          signal: AbortSignal.any([signal, options.signal ?? signal]),
          progress: (line) => {
            plugin.log.record("build", [{ text: line, cut: false }]);
            progress(line);
          },
        };
        const permissions = this.permissionsOf(manifest);
        const sandbox = await this.sandboxes.open(manifest, {
          code: plugin.path,
          dataDir: plugin.setup.dataDir,
          network: permissions.includes("network"),
        });
        if (build) await this.#build(manifest, task, sandbox);
        const { command, runtime } = await this.#program(plugin, manifest, task, sandbox);
        const { minTrust } = this.#parts.config.plugin(plugin.name);
        return {
          manifest,
          command,
          permissions,
          confinement: sandbox?.running(runtime),
          minTrust,
          memoryLimitBytes: this.#parts.config.memoryLimitBytes(plugin.name),
        };
      },
      vet: ({ version }) => {
        for (const { supervisor } of dependentsOf(plugin, this.catalog)) {
          if (supervisor.runningManifest) checkVersion(supervisor.runningManifest, plugin.name, version);
        }
      },
    };
  }

  async #awaitDependency(manifest: Manifest, dependency: Plugin, progress: Task["progress"]): Promise<void> {
    const { name, supervisor } = dependency;
    const unmet = (why: string): TenonError =>
      startFailure(`${manifest.name} depends on ${name}, ${why}`, "DEPENDENCY");
    if (!this.#isEnabled(dependency)) throw unmet("which is unloaded");
    await this.#load(dependency, { progress }).catch((error: unknown) => {
      throw unmet(`which failed: ${messageOf(error)}`);
    });
    checkVersion(manifest, name, supervisor.latest?.hello?.version ?? "");
  }

  async #program(
    { supervisor }: Plugin,
    manifest: Manifest,
    task: Task,
    sandbox: Sandbox | undefined,
  ): Promise<Program> {
    const { entry } = manifest;
    if (entry.kind !== "python") return { command: commandOf(entry), runtime: [] };
    return this.environments.prepare(manifest, entry, {
      task,
      sandbox,
      running: supervisor.latest?.plan.command,
    });
  }

  async #build({ build, dir, env, name }: Manifest, task: Task, sandbox: Sandbox | undefined): Promise<void> {
    if (!build) return;
    task.progress(`Building: ${build.join(" ")}`);
    const step = {
      label: `The build of ${name}`,
      command: build,
      dir,
      env: { ...inheritedEnvironment(), ...env },
    };
    if (!sandbox) return runStep(step, task, this.#parts);
    await sandbox.building({ inPlace: true }, (confinement) =>
      runStep({ ...step, confinement }, task, this.#parts),
    );
  }

  /** What the operator wrote in config.yaml is consent in itself. */
  #checkConsent(plugin: Plugin, manifest: Manifest, accepted: readonly string[]): void {
    const held = plugin.supervisor.latest?.plan.permissions;
    if (!held || this.#parts.config.plugin(plugin.name).permissions) return;
    const asked = this.permissionsOf(manifest).filter((name) => name !== ACT_AS_CALLER);
    const permissions = new Permissions([...held, ...accepted]).lacking(asked);
    if (permissions.length === 0) return;
    throw brokerError("PERMISSIONS_WIDENED", `${plugin.name} now asks for more: ${permissions.join(", ")}`, {
      detailsJson: JSON.stringify({ permissions }),
    });
  }
}
