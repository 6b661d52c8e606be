import { statSync } from "node:fs";
import { Code, messageOf, type TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import { ADAPTER } from "../base/mounts/mcp-section.js";
import { ACT_AS_CALLER } from "../base/names.js";
import { isWithin } from "../base/paths.js";
import { unlessAborted } from "../base/waiting.js";
import { Permissions } from "../policy/access/permissions.js";
import type { Catalog } from "./catalog.js";
import { type History, historyOf } from "./install/history.js";
import { installDependencies } from "./install/npm.js";
import { copySdk } from "./install/sdk-copy.js";
import { Snapshots } from "./install/snapshots.js";
import type { Swap } from "./install/staging.js";
import { checkDependencyVersion, checkRequires, commandOf, type Manifest } from "./manifest/manifest.js";
import type { Plugin } from "./plugin.js";
import { runStep, type Task } from "./process/steps.js";
import { type Program, PythonEnvironments } from "./python/environments.js";
import type { Debugging } from "./runtime/debugging.js";
import { type CodeSnapshot, Launch, type LaunchPlan } from "./runtime/launch.js";
import type { Startup, SupervisorDeps } from "./runtime/replica.js";
import { pluginDown } from "./runtime/replica.js";
import type { Sandbox } from "./sandbox/sandbox.js";
import { Sandboxes } from "./sandbox/sandboxes.js";

interface StartOptions {
  readonly progress?: Task["progress"];
  /** Cancels the build, and the preparing of a Python environment. */
  readonly signal?: AbortSignal;
  /** Runs the manifest's `build` first. */
  readonly build?: boolean;
  /** The additional permissions that the operator agrees to. A load does not check them. */
  readonly acceptPermissions?: readonly string[];
  /** The upgrade that a reload is for, which it commits or undoes. */
  readonly upgrade?: Swap | undefined;
  /** The manifest that an upgrade replaces. It says what the plugin held, if that has not run under this daemon. */
  readonly oldManifest?: Manifest | undefined;
  /** Whether the code is a copy that the installer has just made, so that nothing in it is the author's to keep. */
  readonly isCopy?: boolean;
  /** Throws to refuse the version in the new process's Hello. */
  readonly checkVersion?: ((version: string) => void) | undefined;
}

/** Starts and stops plugins in the order that their dependencies ask for. */
export class PluginHost {
  readonly catalog: Catalog;
  readonly environments: PythonEnvironments;
  readonly sandboxes: Sandboxes;
  readonly snapshots: Snapshots;
  readonly debugging: Debugging;
  readonly #deps: SupervisorDeps;
  /** The loads under way, so that a plugin that several others depend on is tried only once. */
  readonly #loading = new Map<Plugin, Promise<void>>();
  #closing = false;

  constructor(catalog: Catalog, deps: SupervisorDeps) {
    this.catalog = catalog;
    this.environments = new PythonEnvironments(deps);
    this.sandboxes = new Sandboxes(deps);
    this.snapshots = new Snapshots(deps.home);
    this.debugging = deps.debugging;
    this.#deps = deps;
  }

  /** Settles once each enabled plugin is active, is idle or has failed. */
  async startAll(): Promise<void> {
    await this.catalog.scanFor(this.#deps.config.pluginNames());
    const enabled = this.catalog.all().filter((plugin) => this.isEnabled(plugin));
    await Promise.allSettled(
      enabled.map(
        async (plugin) => (await this.#restore(plugin)) || !this.isEnabled(plugin) || this.#load(plugin, {}),
      ),
    );
  }

  /** A plugin that could not start as it is set up now is not restored, so that loading it tells why. */
  async #restore(plugin: Plugin): Promise<boolean> {
    if (this.#deps.config.idleTimeoutMs(plugin.name) === undefined) return false;
    try {
      const manifest = plugin.readManifest();
      plugin.setup.settings(manifest);
      this.#checkActAsCaller(plugin);
      const canStart = this.catalog.dependenciesOf(manifest).every((other) => this.isEnabled(other));
      return canStart && (await plugin.onDemand.restore(manifest, this.permissionsOf(manifest)));
    } catch {
      return false;
    }
  }

  /** Nobody is there to agree to more permissions, so new code that asks for them waits for a reload. */
  wake(plugin: Plugin, progress: Task["progress"] = () => {}): Promise<void> {
    return this.#load(plugin, { progress, acceptPermissions: [] });
  }

  /** Whether a plugin that depends on this one has a process. */
  isNeeded(plugin: Plugin): boolean {
    const dependents = this.catalog.dependentsOf(plugin, { starting: true });
    return dependents.some(({ supervisor }) => supervisor.state.name !== "idle");
  }

  /** Each plugin stops after those that depend on it. */
  async stopAll(): Promise<void> {
    this.#closing = true;
    const stopping = new Map<Plugin, Promise<void>>();
    const stop = (plugin: Plugin): Promise<void> => {
      const stopped =
        stopping.get(plugin) ??
        Promise.resolve()
          .then(() => Promise.all(this.catalog.dependentsOf(plugin).map(stop)))
          .then(() => plugin.supervisor.unload())
          .then(() => plugin.log.close());
      stopping.set(plugin, stopped);
      return stopped;
    };
    await Promise.all(this.catalog.all().map(stop));
  }

  async load(name: string, options: StartOptions = {}): Promise<Plugin> {
    const plugin = await this.#enable(name);
    announceWait(plugin, options.progress);
    const { isStopped, idle } = plugin.supervisor;
    await (idle ? this.wake(plugin, options.progress) : this.#load(plugin, options));
    if (isStopped || idle) this.#deps.config.markApplied(name);
    return plugin;
  }

  /** Builds the plugin, unless `build` is false, and replaces its processes. A plugin that is not running is loaded. */
  async reload(name: string, options: StartOptions = {}): Promise<Plugin> {
    const plugin = await this.#enable(name);
    const { supervisor } = plugin;
    announceWait(plugin, options.progress);
    await supervisor.reload(this.#startup(plugin, { acceptPermissions: [], build: true, ...options }));
    options.upgrade?.commit();
    plugin.onDemand.follow();
    this.#deps.config.markApplied(name);
    if (supervisor.runningManifest) await this.sandboxes.remember(supervisor.runningManifest);
    return plugin;
  }

  async unload(name: string): Promise<Plugin> {
    const plugin = this.catalog.get(name);
    this.checkNoDependents(plugin);
    this.#deps.config.setPluginEnabled(name, false);
    // A later load must not join the one that this interrupts, and fail with it.
    this.#loading.delete(plugin);
    await plugin.supervisor.unload();
    return plugin;
  }

  /** Builds the plugin, and returns a function that makes unsupervised processes of it, for `plugin verify`. */
  async prepare(plugin: Plugin, task: Task): Promise<() => Launch> {
    const plan = await this.#startup(plugin, { ...task, build: true }).plan(task.signal);
    return () => new Launch(plan, this.#deps, plugin.log);
  }

  historyOf(plugin: Plugin): History | undefined {
    return historyOf(this.#deps.home.pluginsDir, plugin);
  }

  checkNoDependents(plugin: Plugin): void {
    const dependents = this.catalog.dependentsOf(plugin, { starting: true }).map(({ name }) => name);
    if (dependents.length === 0) return;
    throw brokerError(
      "DEPENDENCY",
      `${plugin.name} is needed by ${dependents.join(", ")}, which must be unloaded first`,
    );
  }

  /** config.yaml overrides the manifest. A plugin that acts as its caller keeps only `network` of its own. */
  permissionsOf(manifest: Manifest): readonly string[] {
    const permissions = this.#deps.config.plugin(manifest.name).permissions ?? manifest.permissions;
    if (!this.#actsAsCaller(manifest.name)) return permissions;
    return [ACT_AS_CALLER, ...permissions.filter((name) => name === "network")];
  }

  #actsAsCaller(name: string): boolean {
    return this.#deps.config.plugin(name).actAsCaller ?? this.catalog.find(name)?.origin === "builtin";
  }

  /** Refuses permissions that would have no effect, so that the operator does not rely on them as a limit. */
  #checkActAsCaller({ name }: Plugin): void {
    const unused = this.#deps.config.plugin(name).permissions?.filter((held) => held !== "network") ?? [];
    if (unused.length === 0 || !this.#actsAsCaller(name)) return;
    const remedy = `take them out of plugins.${name}.permissions, or set plugins.${name}.act_as_caller to false`;
    throw brokerError(
      "INVALID_CONFIG",
      `${name} acts as its caller, so it cannot hold ${unused.join(", ")}: ${remedy}`,
      { code: Code.FailedPrecondition },
    );
  }

  /** An entry point is disabled by default, since installing a Python package is not a request to run it. */
  isEnabled({ name, entryPoint }: Plugin): boolean {
    return this.#deps.config.plugin(name).enabled ?? !entryPoint;
  }

  /** Enables a plugin and everything that it depends on. */
  async #enable(name: string): Promise<Plugin> {
    this.#deps.config.refreshPlugins();
    await this.catalog.scanFor([name]);
    const plugin = this.catalog.get(name);
    for (const next of this.catalog.withDependencies([name])) {
      const found = this.catalog.find(next);
      if (found && !this.isEnabled(found))
        this.#deps.config.setPluginEnabled(next, found.entryPoint ? true : undefined);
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
    const { progress = () => {}, build, acceptPermissions, upgrade, oldManifest } = options;
    return {
      undo: upgrade?.undo,
      plan: async (signal) => {
        if (this.#closing) throw pluginDown(plugin.name, "stopping", "the daemon is shutting down");
        const manifest = plugin.readManifest();
        checkRequires(manifest);
        this.#checkActAsCaller(plugin);
        if (acceptPermissions) this.#checkConsent(plugin, { manifest, oldManifest }, acceptPermissions);
        const dependencies = this.catalog.dependenciesOf(manifest);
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
        // A new version that fails must not leave the old one in a sandbox that it never asked for.
        if (!upgrade && !plugin.supervisor.runningManifest) await this.sandboxes.remember(manifest);
        const sandbox = await this.sandboxes.open(manifest, {
          code: plugin.path,
          dataDir: plugin.setup.dataDir,
          network: permissions.includes("network"),
        });
        if (build) await this.#build(plugin, manifest, { task, sandbox, isCopy: options.isCopy ?? false });
        const { command, runtime } = await this.#program(plugin, manifest, { task, sandbox, upgrade });
        return {
          manifest,
          command,
          permissions,
          fingerprint: await plugin.onDemand.fingerprint(manifest),
          snapshot: await this.#snapshot(plugin, manifest),
          confinement: sandbox?.forRunning(runtime),
          minTrust: this.#deps.config.plugin(plugin.name).minTrust,
          memoryLimitBytes: this.#deps.config.memoryLimitBytes(plugin.name),
        };
      },
      checkHello: ({ version }) => {
        options.checkVersion?.(version);
        for (const { supervisor } of this.catalog.dependentsOf(plugin)) {
          if (supervisor.loadedManifest)
            checkDependencyVersion(supervisor.loadedManifest, plugin.name, version);
        }
      },
    };
  }

  async #awaitDependency(manifest: Manifest, dependency: Plugin, progress: Task["progress"]): Promise<void> {
    const { name, supervisor } = dependency;
    const unmet = (why: string): TenonError =>
      brokerError("DEPENDENCY", `${manifest.name} depends on ${name}, ${why}`);
    if (!this.isEnabled(dependency)) throw unmet("which is unloaded");
    if (supervisor.isChanging) progress(`Waiting for ${name}, which ${manifest.name} depends on`);
    const loading = supervisor.idle ? this.wake(dependency, progress) : this.#load(dependency, { progress });
    await loading.catch((error: unknown) => {
      throw unmet(`which failed: ${messageOf(error)}`);
    });
    checkDependencyVersion(manifest, name, supervisor.hello?.version ?? "");
  }

  async #program(
    plugin: Plugin,
    manifest: Manifest,
    { task, sandbox, upgrade }: { task: Task; sandbox: Sandbox | undefined; upgrade: Swap | undefined },
  ): Promise<Program> {
    const { entry } = manifest;
    if (entry.kind !== "python") return { command: commandOf(entry), runtime: [] };
    // If the version being replaced does not run, there is no telling which environment is its own.
    const keep =
      upgrade && !plugin.supervisor.runningManifest ? "all" : plansOf(plugin).map(({ command }) => command);
    return this.environments.prepare(manifest, entry, { task, sandbox, keep });
  }

  /** Built-in plugins, mounts and entry points have no code of their own that the operator edits. */
  async #snapshot(plugin: Plugin, { entry }: Manifest): Promise<CodeSnapshot | undefined> {
    const isMount = entry.kind === "node" && entry.module === ADAPTER;
    if (isMount || plugin.origin === "builtin" || plugin.entryPoint) return undefined;
    const inUse = plansOf(plugin).flatMap(({ snapshot }) => snapshot ?? []);
    return this.snapshots.take(plugin.name, plugin.path, inUse);
  }

  async #build(
    { path, origin }: Plugin,
    manifest: Manifest,
    { task, sandbox, isCopy }: { task: Task; sandbox: Sandbox | undefined; isCopy: boolean },
  ): Promise<void> {
    const { build, sdk, dir, env, name, entry } = manifest;
    if (sdk) await copySdk(sdk, dir);
    const runsOwnModule = entry.kind === "node" && isWithin(dir, entry.module);
    if (runsOwnModule && origin === "user" && statSync(path).isDirectory()) {
      await installDependencies(manifest, { isCopy, task, sandbox, deps: this.#deps });
    }
    if (!build) return;
    task.progress(`Building: ${build.join(" ")}`);
    const step = { label: `The build of ${name}`, command: build, dir, env };
    if (!sandbox) return runStep(step, task, this.#deps);
    await sandbox.runBuild({ inPlace: true }, (confinement) =>
      runStep({ ...step, confinement }, task, this.#deps),
    );
  }

  /** Throws if a new manifest asks for more permissions than were accepted. Those in config.yaml need no consent. */
  #checkConsent(
    plugin: Plugin,
    { manifest, oldManifest }: { manifest: Manifest; oldManifest: Manifest | undefined },
    accepted: readonly string[],
  ): void {
    const held = plugin.supervisor.permissions ?? (oldManifest && this.permissionsOf(oldManifest));
    if (!held || this.#deps.config.plugin(plugin.name).permissions) return;
    const asked = this.permissionsOf(manifest).filter((name) => name !== ACT_AS_CALLER);
    const permissions = new Permissions([...held, ...accepted]).lacking(asked);
    if (permissions.length === 0) return;
    const message = `${plugin.name} now asks for more permissions: ${permissions.join(", ")}`;
    throw brokerError("PERMISSIONS_WIDENED", message, { detailsJson: JSON.stringify({ permissions }) });
  }
}

/** The plans that the plugin's processes run, or may be started from again. */
function plansOf({ supervisor }: Plugin): LaunchPlan[] {
  return [supervisor, ...supervisor.processes].flatMap(({ latest }) => latest?.plan ?? []);
}

export function announceWait({ name, supervisor }: Plugin, progress: Task["progress"] | undefined): void {
  if (supervisor.isChanging) progress?.(`Waiting for an earlier load, reload or unload of ${name} to end`);
}
