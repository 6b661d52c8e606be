import type { Hello, Registration } from "#gen/plugin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { amended, brokerError, hasReason } from "../../base/errors.js";
import { Sequence, unlessAborted, within } from "../../base/waiting.js";
import type { Manifest } from "../manifest/manifest.js";
import { withoutOutput } from "../process/output.js";
import type { Launch, LaunchPlan } from "./launch.js";
import {
  pluginDown,
  Replica,
  type Startup,
  type State,
  type SupervisedPlugin,
  type SupervisorDeps,
} from "./replica.js";
import type { Session } from "./session.js";

/** What is known of a plugin that is loaded, but has no process until it is called. */
export interface Idle {
  readonly manifest: Manifest;
  readonly permissions: readonly string[];
  readonly hello: Hello | undefined;
  /** Why its last start failed. */
  readonly reason?: string;
}

const BEST_FIRST: readonly State["name"][] = ["active", "starting", "restarting", "stopping", "failed"];

/**
 * Loads, reloads and unloads one plugin, by starting and stopping its replicas. These changes happen one at a
 * time, and an unload interrupts those before it. The states are described in replica.ts.
 */
export class Supervisor {
  /** Ordered by number. */
  replicas: Replica[] = [];
  restarts = 0;
  /** Set from when it begins to stop for lack of calls until a new process is active. */
  idle: Idle | undefined;
  readonly #plugin: SupervisedPlugin;
  readonly #deps: SupervisorDeps;
  readonly #changes = new Sequence();
  /** The extra replicas of a rolling reload: new ones until all are active, and old ones while they drain. */
  readonly #surplus = new Set<Replica>();
  /** Keeps `latest` known after the replicas are gone. */
  #previous: Launch | undefined;
  #interrupt = new AbortController();
  #toldState: State["name"] = "available";

  constructor(plugin: SupervisedPlugin, deps: SupervisorDeps) {
    this.#plugin = plugin;
    this.#deps = deps;
    plugin.gate.suspension = () => deps.debugging.suspension(plugin.name);
    plugin.gate.refuse(pluginDown(plugin.name, "not loaded"));
  }

  /** A plugin's state is the best of its replicas' states. */
  get state(): State {
    const [best] = BEST_FIRST.flatMap((name) => this.replicas.filter(({ state }) => state.name === name));
    if (this.idle && (!best || best.state.name === "failed"))
      return { name: "idle", reason: this.idle.reason ?? "" };
    return best?.state ?? { name: "available" };
  }

  get isStopped(): boolean {
    return this.state.name === "available" || this.state.name === "failed";
  }

  /** The replicas, with the extra ones of a rolling reload. */
  get processes(): readonly Replica[] {
    return [...this.replicas, ...this.#surplus];
  }

  /** Whether a load, reload or unload is under way. */
  get isChanging(): boolean {
    return this.#changes.isBusy;
  }

  /** Settles once the changes that were asked for so far have ended. */
  settled(): Promise<void> {
    return this.#changes.run(async () => {});
  }

  /** The session of the first active replica. */
  get session(): Session | undefined {
    return this.replicas.find(({ session }) => session)?.session;
  }

  get sessions(): Session[] {
    return this.processes.flatMap(({ session }) => session ?? []);
  }

  /** An active process, or else the last one whose activation began. */
  get latest(): Launch | undefined {
    return this.session?.launch ?? this.replicas.find(({ latest }) => latest)?.latest ?? this.#previous;
  }

  /** The manifest that the plugin was started from, while it is active, restarting or stopping. */
  get runningManifest(): Manifest | undefined {
    return ["active", "restarting", "stopping"].includes(this.state.name)
      ? this.latest?.plan.manifest
      : undefined;
  }

  /** The same, or that of an idle plugin. */
  get loadedManifest(): Manifest | undefined {
    return this.runningManifest ?? this.idle?.manifest;
  }

  get hello(): Hello | undefined {
    return this.latest?.hello ?? this.idle?.hello;
  }

  /** What it was last granted. */
  get permissions(): readonly string[] | undefined {
    return this.latest?.plan.permissions ?? this.idle?.permissions;
  }

  /** Publishes tools that it registered earlier, and starts nothing. A plugin that runs already is left as it is. */
  loadIdle(idle: Idle, registration: Registration): Promise<void> {
    const { name, gate, registrations } = this.#plugin;
    return this.#change(async (session, signal) => {
      if (session) return;
      this.idle = idle;
      gate.accept();
      await registrations.restore(registration, this.#deps.config.plugin(name).minTrust);
      signal.throwIfAborted();
      this.#tellState();
    });
  }

  /** Stops its processes if it is still quiet by then. Its tools stay, and new calls wait for the next process. */
  async stopForIdleness(isQuiet: () => boolean): Promise<void> {
    await this.#change(async (session, signal) => {
      if (!session || !isQuiet()) return;
      const { plan, hello } = session.launch;
      this.idle = { manifest: plan.manifest, permissions: plan.permissions, hello };
      await Promise.all(this.processes.map((replica) => replica.stop(signal)));
      this.#setReplicas([]);
      this.#plugin.log.note("idle");
    }).catch(() => {
      // An unload has taken over.
    });
  }

  /** If the plugin is active already, this starts only the replicas that have failed. */
  load(startup: Startup): Promise<void> {
    return this.#change((session, signal) =>
      session ? this.#startFailed(session.launch) : this.#startAll(startup, signal),
    );
  }

  /** If this fails, the plugin is left as it was wherever that can be done, and the error says so. */
  reload(startup: Startup): Promise<void> {
    return this.#change(async (session, signal) => {
      if (!session) return this.#replaceStopped(startup, signal);
      for (const { latest } of this.replicas) if (latest) latest.mayBeOutdated = true;
      const [first] = this.replicas;
      const staysSingle = first && first.number === undefined && this.#configuredCount === 1;
      const { suspension } = session.launch;
      try {
        if (suspension) await this.#stopThenStart(startup, signal, suspension);
        else await (staysSingle ? first.reload(startup) : this.#rollingReload(startup, signal));
      } catch (error) {
        startup.undo?.();
        if (signal.aborted || !this.session || hasReason(error, "PERMISSIONS_WIDENED")) throw error;
        throw this.#notReloaded(TenonError.from(error, Code.Internal));
      }
    });
  }

  unload(): Promise<void> {
    const { name, gate, registrations } = this.#plugin;
    const stopping = pluginDown(name, "stopping");
    const interrupt = this.#interrupt;
    this.#interrupt = new AbortController();
    interrupt.abort(stopping);
    this.idle = undefined;
    for (const replica of this.processes) replica.interrupt();
    return this.#changes.run(async () => {
      gate.refuse(stopping);
      await Promise.all(this.processes.map((replica) => replica.stop(interrupt.signal)));
      this.#surplus.clear();
      this.#setReplicas([]);
      registrations.withdraw();
      gate.refuse(pluginDown(name, "not loaded"));
      this.#tellState();
    });
  }

  /** Only one process can listen on a debugger's port. */
  get #configuredCount(): number {
    const { name } = this.#plugin;
    return this.#deps.debugging.isOn(name) ? 1 : this.#deps.config.plugin(name).replicas;
  }

  /** Runs the task once the plugin is either active, which gives it a session, or has no process. */
  #change(task: (session: Session | undefined, signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this.#interrupt;
    return this.#changes.run(async () => {
      signal.throwIfAborted();
      while (!this.session && !this.isStopped && this.state.name !== "idle") {
        await Promise.all(this.replicas.map((replica) => replica.settled()));
        signal.throwIfAborted();
      }
      await task(this.session, signal);
    });
  }

  /** Builds once, then starts the replicas in parallel. It fails only if all of them do. */
  async #startAll(startup: Startup, signal: AbortSignal): Promise<void> {
    const count = this.#configuredCount;
    let plan: Promise<LaunchPlan> | undefined;
    const shared: Startup = { ...startup, plan: () => (plan ??= startup.plan(signal)) };
    this.#setReplicas(Array.from({ length: count }, (_, index) => this.#newReplica(index, count)));
    const outcomes = await Promise.allSettled(this.replicas.map((replica) => replica.start(shared)));
    const failures = outcomes.filter((outcome) => outcome.status === "rejected");
    if (failures.length < count) return;
    const error = failures[0]?.reason;
    const remedy = hasReason(error, "PERMISSIONS_WIDENED")
      ? `. To agree, run "tenon plugin reload ${this.#plugin.name}"`
      : "";
    if (this.idle) this.#stayIdle({ ...this.idle, reason: messageOf(error) + remedy });
    throw error;
  }

  /** The calls that waited fail, and the next one has the plugin tried again. */
  #stayIdle(idle: Required<Idle>): void {
    const { name, gate } = this.#plugin;
    this.idle = idle;
    this.#setReplicas([]);
    gate.refuse(pluginDown(name, "failed", idle.reason));
    gate.accept();
    this.#tellState();
  }

  /** A failed upgrade leaves no trace, so the permissions that were accepted for it do not pass to the old version. */
  async #replaceStopped(startup: Startup, signal: AbortSignal): Promise<void> {
    const { replicas, latest, idle } = this;
    try {
      await this.#startAll(startup, signal);
    } catch (error) {
      if (!startup.undo) throw error;
      startup.undo();
      if (idle && this.idle) {
        [this.idle, this.#previous] = [idle, latest];
        throw error;
      }
      await Promise.all(this.replicas.map((replica) => replica.stop(signal)));
      this.replicas = replicas;
      this.#previous = latest;
      this.#plugin.gate.refuse(pluginDown(this.#plugin.name, "not loaded"));
      this.#refuseIfFailed();
      throw error;
    }
  }

  /**
   * A reload in debug mode, where the old process has to give up the debugger's port first. Calls are held
   * meanwhile. If the new version fails, the old one is not started again: breakpoints would not match its code.
   */
  async #stopThenStart(startup: Startup, signal: AbortSignal, suspension: AbortSignal): Promise<void> {
    const { setup, log } = this.#plugin;
    const plan = await startup.plan(signal);
    // Bad config or a missing secret throws here, while the old process can still keep running.
    setup.context(plan.manifest);
    log.note("Waiting for the old process to end. If it is paused in a debugger, resume it");
    const waitEnds = AbortSignal.any([signal, suspension]);
    await Promise.all(this.processes.map((replica) => replica.stop(waitEnds, { mayBePaused: true })));
    signal.throwIfAborted();
    await this.#startAll({ ...startup, plan: async () => plan }, signal);
  }

  /** A replica that fails again is no error here: the plugin is still active, and the status shows the failure. */
  async #startFailed(active: Launch): Promise<void> {
    const starts = this.replicas.map((old, index, all) => {
      if (old.state.name !== "failed") return undefined;
      all[index] = this.#newReplica(index, all.length);
      return all[index].start({ plan: () => active.planAgain() });
    });
    await Promise.allSettled(starts);
  }

  /** Starts the new replicas one by one beside the old ones, none of which stops until all the new ones are active. */
  async #rollingReload(startup: Startup, signal: AbortSignal): Promise<void> {
    const count = this.#configuredCount;
    const plan = await startup.plan(signal);
    const old = this.replicas;
    const started: Replica[] = [];
    for (let index = 0; index < count; index++) {
      signal.throwIfAborted();
      const next = this.#newReplica(index, count);
      this.#surplus.add(next);
      const starting = next.start({ ...startup, plan: async () => plan }, () => this.#markOutdated(old));
      const failure = await starting.then(() => undefined, messageOf);
      signal.throwIfAborted();
      if (failure === undefined) {
        started.push(next);
        continue;
      }
      this.#surplus.delete(next);
      this.#markOutdated(started);
      await Promise.all(old.filter(({ lane }) => lane.onlyTools).map((replica) => replica.markCurrent()));
      await this.#drain(started, signal);
      throw brokerError("RELOAD_ABANDONED", failure);
    }
    this.replicas = started;
    for (const replica of started) this.#surplus.delete(replica);
    await this.#drain(old, signal);
  }

  #markOutdated(replicas: readonly Replica[]): void {
    for (const replica of replicas) replica.markOutdated(new Set(this.#plugin.registrations.tools));
  }

  /** Stops replicas. If their calls take longer than the drain timeout, those finish in the background. */
  async #drain(replicas: readonly Replica[], signal: AbortSignal): Promise<void> {
    const stopped = replicas.map((replica) => {
      this.#surplus.add(replica);
      return replica.stop(signal).then(() => this.#surplus.delete(replica));
    });
    await within(this.#deps.limits.drainTimeoutMs, unlessAborted(signal, Promise.all(stopped)));
    this.#refuseIfFailed();
  }

  #notReloaded(error: TenonError): TenonError {
    const { name, log } = this.#plugin;
    const message = `${name} was not reloaded, and its old version is running: ${error.message}`;
    log.note(withoutOutput(message));
    return amended(error, { message });
  }

  /** The new replica takes over the restart count of the one at `index`. The caller puts it in the list. */
  #newReplica(index: number, count: number): Replica {
    const replica = new Replica(this.#plugin, this.#deps, {
      number: count > 1 ? index + 1 : undefined,
      onState: ({ name }) => {
        if (name === "active") this.idle = undefined;
        if (name === "starting" || name === "active") this.#plugin.gate.accept();
        else if (name === "failed") this.#refuseIfFailed();
        // A start that fails for an idle plugin is told with its cause, once all its replicas have failed.
        if (name !== "failed" || !this.idle) this.#tellState();
      },
      onRestart: () => this.restarts++,
    });
    replica.restarts = this.replicas[index]?.restarts ?? 0;
    return replica;
  }

  #tellState(): void {
    const { state } = this;
    if (state.name !== this.#toldState) this.#deps.onPluginState(this.#plugin.name, state);
    this.#toldState = state.name;
  }

  #setReplicas(replicas: Replica[]): void {
    this.#previous = this.latest;
    this.replicas = replicas;
  }

  /** Refuses calls once every replica has failed, unless a reload is starting a new one. */
  #refuseIfFailed(): void {
    const { name, gate, registrations } = this.#plugin;
    const { state } = this;
    if (state.name !== "failed" || this.processes.some((replica) => replica.state.name === "starting"))
      return;
    gate.refuse(pluginDown(name, "failed", state.reason));
    registrations.withdraw();
  }
}
