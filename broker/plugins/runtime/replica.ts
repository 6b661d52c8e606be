import { setTimeout as sleep } from "node:timers/promises";
import { equals } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { type Hello, PluginContextSchema } from "#gen/plugin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { amended, brokerError } from "../../base/errors.js";
import { Sequence, unlessAborted, whenAborted, within } from "../../base/waiting.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Pins } from "../../tools/pins.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Tool } from "../../tools/tool.js";
import { withoutOutput } from "../process/output.js";
import type { Gate } from "./gate.js";
import type { Lane } from "./lane.js";
import { Launch, type LaunchDeps, type LaunchPlan } from "./launch.js";
import type { PluginLog, ProcessLog } from "./plugin-log.js";
import type { Registrations } from "./registrations.js";
import { Session, type SessionDeps } from "./session.js";
import type { PluginSetup, SetupDeps } from "./setup.js";

/**
 * The life cycle of a replica. Every transition is in this file.
 *
 *   available  → starting     on `start`
 *   starting   → active       when the process has said Hello and answered Activate, or else → failed
 *   active     → restarting   when the process is lost, or on `reload`
 *   restarting → active       when a new process has answered Activate
 *   restarting → failed       after MAX_FAILURES failures, or if neither version activates in a reload
 *   active     → stopping     on `stop`, while its calls drain and it is deactivated
 *   any state  → available    at the end of `stop`
 *
 * Only a whole plugin is ever idle, and then it has no replica. Its reason is why its last start failed, or empty.
 */
export type State =
  | { readonly name: "available" | "starting" | "stopping" }
  | { readonly name: "active"; readonly session: Session }
  | { readonly name: "restarting" | "failed" | "idle"; readonly reason: string };

export interface SupervisorDeps extends LaunchDeps, SessionDeps, SetupDeps {
  readonly registry: ToolRegistry;
  readonly pins: Pins;
  readonly workers: WorkerPool;
  readonly log: Logger;
  /** Hears of each change of a plugin's state, which is the best of its replicas'. */
  onPluginState(name: string, state: State): void;
}

/** What a plugin's replicas share. */
export interface SupervisedPlugin {
  readonly name: string;
  readonly setup: PluginSetup;
  readonly log: PluginLog;
  readonly registrations: Registrations;
  readonly gate: Gate<Session>;
}

/** How to start a plugin's process. */
export interface Startup {
  /** Reads the manifest, builds, and waits for the plugin's dependencies. A restart reuses the result. */
  plan(signal: AbortSignal): Promise<LaunchPlan>;
  /** Throws to refuse the new process before it is activated. */
  readonly checkHello?: (hello: Hello) => void;
  /** Puts back the code that an upgrade replaced, once that has failed. It may be called more than once. */
  readonly undo?: (() => void) | undefined;
}

interface ReplicaOptions {
  /** Undefined for a plugin's only process. */
  readonly number: number | undefined;
  onState(state: State): void;
  onRestart(): void;
}

const MAX_FAILURES = 5;
const FAILURE_WINDOW_MS = 60_000;
const FIRST_BACKOFF_MS = 100;

/** Keeps one process of a plugin running, and restarts it when it is lost. Changes happen one at a time. */
export class Replica {
  readonly number: number | undefined;
  readonly lane: Lane<Session>;
  restarts = 0;
  /** The last process whose activation began, whether or not it still runs. */
  latest: Launch | undefined;
  readonly #plugin: SupervisedPlugin;
  readonly #deps: SupervisorDeps;
  readonly #options: ReplicaOptions;
  readonly #log: ProcessLog;
  readonly #changes = new Sequence();
  readonly #interrupt = new AbortController();
  #state: State = { name: "available" };
  #failureTimes: number[] = [];

  constructor(plugin: SupervisedPlugin, deps: SupervisorDeps, options: ReplicaOptions) {
    this.number = options.number;
    this.lane = plugin.gate.addLane();
    this.#plugin = plugin;
    this.#deps = deps;
    this.#options = options;
    this.#log = options.number ? plugin.log.ofReplica(options.number) : plugin.log;
  }

  get state(): State {
    return this.#state;
  }

  get session(): Session | undefined {
    return this.#state.name === "active" ? this.#state.session : undefined;
  }

  /** `onActivated` is called before the new process's tools are published. */
  start(startup: Startup, onActivated?: () => void): Promise<void> {
    this.#enter({ name: "starting" });
    return this.#change((signal) =>
      this.#failOnError(signal, async () =>
        this.#activate(await this.#launch(startup, signal), signal, onActivated),
      ),
    );
  }

  /**
   * Replaces the process. The two are never active together, since the plugin may have state. If the new one does
   * not say Hello, or the old one's calls do not end in time, the old one keeps running. If the new one fails to
   * activate, the old version is started again, and gets the calls that were held.
   */
  reload(startup: Startup): Promise<void> {
    return this.#change(async (signal) => {
      const old = this.session;
      if (!old) throw pluginDown(this.#plugin.name, this.#state.name);
      const next = await this.#launch(startup, signal);
      try {
        await this.#drainForReload(signal, next);
      } catch (error) {
        await next.stop();
        throw error;
      }
      this.#enter({ name: "restarting", reason: "it is being reloaded" });
      // An old process that was lost meanwhile may still be running, so it has to be ended too.
      await (old.launch.lost.aborted ? old.launch.cleanUp() : this.#deactivate(old));
      try {
        await this.#activate(next, signal);
      } catch (thrown) {
        const failure = this.#redacted(thrown);
        this.#plugin.registrations.unfollow(next);
        this.latest = old.launch;
        await this.#failOnError(signal, async () => {
          startup.undo?.();
          this.#enter({ name: "restarting", reason: `the new version failed: ${failure.message}` });
          await this.#startAgain(old.launch, signal).catch((error: unknown) => {
            const message = `${failure.message}\nThe old version did not start again either: ${messageOf(error)}`;
            throw amended(failure, { message });
          });
        });
        throw failure;
      }
    });
  }

  /** Limits this replica to the tools that it has now, before a newer version publishes its own. */
  markOutdated(tools: ReadonlySet<Tool>): void {
    this.lane.onlyTools ??= tools;
    this.#plugin.registrations.unfollow(this.latest);
  }

  /** Undoes `markOutdated`, and publishes this replica's tools again. */
  async markCurrent(): Promise<void> {
    const launch = this.session?.launch;
    if (launch) await this.#plugin.registrations.follow(launch, () => this.#resize(launch));
    this.lane.onlyTools = undefined;
    if (launch) this.#resize(launch);
  }

  /** Aborts the start, restart or reload that is under way, and every later one. */
  interrupt(): void {
    this.#interrupt.abort(pluginDown(this.#plugin.name, "stopping"));
  }

  /**
   * Waits for open calls without a limit until `signal` is aborted, and after that for the drain timeout. A process
   * that `mayBePaused` in a debugger gets as long to answer Deactivate.
   */
  stop(signal: AbortSignal, { mayBePaused = false } = {}): Promise<void> {
    this.interrupt();
    return this.#changes.run(async () => {
      const { session } = this;
      if (session) {
        this.lane.hold();
        this.#enter({ name: "stopping" });
        const idle = this.lane.idle();
        await unlessAborted(signal, idle).catch(() => within(this.#deps.limits.drainTimeoutMs, idle));
        await this.#deactivate(session, mayBePaused ? signal : undefined);
      }
      this.#detach();
      if (this.#state.name !== "available") this.#enter({ name: "available" });
    });
  }

  /** Settles after the restart that is under way, if any. */
  settled(): Promise<void> {
    return this.#changes.run(async () => {});
  }

  #change(task: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this.#interrupt;
    return this.#changes.run(async () => {
      signal.throwIfAborted();
      await task(signal);
    });
  }

  async #launch(startup: Startup, signal: AbortSignal): Promise<Launch> {
    const launch = new Launch(await startup.plan(signal), this.#deps, this.#log);
    await launch.start(signal, startup.checkHello);
    return launch;
  }

  /**
   * Starts the version that `earlier` ran. If that fails, and the settings have changed since, `orOldSettings`
   * starts it once more with the old ones.
   */
  async #startAgain(earlier: Launch, signal: AbortSignal, { orOldSettings = true } = {}): Promise<void> {
    const { mayBeOutdated, memoryFault, settings } = earlier;
    const plan = await earlier.planAgain();
    const launchAgain = async (): Promise<Launch> => {
      const launch = await this.#launch({ plan: async () => plan }, signal);
      launch.mayBeOutdated = mayBeOutdated;
      if (memoryFault) launch.warnings.push(`It was restarted because it ${memoryFault}`);
      if (plan.runsSnapshot)
        launch.warnings.push("It runs from a copy of its earlier files, until a reload succeeds");
      return launch;
    };
    const first = await launchAgain();
    try {
      await this.#activate(first, signal);
    } catch (error) {
      if (
        signal.aborted ||
        !orOldSettings ||
        !settings ||
        this.#plugin.setup.hasSettings(plan.manifest, settings)
      )
        throw error;
      const second = await launchAgain();
      second.keptSettings = settings;
      const why = withoutOutput(this.#redacted(error).message);
      second.warnings.push(
        `It was started with its earlier config and secrets, since the present ones fail: ${why}`,
      );
      await this.#activate(second, signal);
    }
  }

  #resize(launch: Launch): void {
    this.lane.resize(launch.registration?.maxConcurrency);
  }

  async #activate(launch: Launch, signal: AbortSignal, onActivated?: () => void): Promise<void> {
    const { setup, registrations } = this.#plugin;
    const { lane } = this;
    registrations.unfollow(this.latest);
    this.latest = launch;
    try {
      const context = setup.context(launch.plan.manifest, launch.keptSettings);
      await launch.activate(context, signal);
      onActivated?.();
      const resize = (): void => this.#resize(launch);
      if (!lane.onlyTools) await registrations.follow(launch, resize);
      resize();
      // A change of context is sent only to active processes, so this one may have missed one.
      const current = setup.context(launch.plan.manifest, launch.keptSettings);
      if (!equals(PluginContextSchema, context, current))
        launch.link.notify({ case: "contextChanged", value: current });
    } catch (error) {
      await launch.stop();
      throw error;
    }
    const session = new Session(launch, setup.secrets, this.#deps);
    const warnings = [...launch.warnings, ...registrations.report().warnings];
    if (warnings.length > 0) this.#log.note(warnings.map((warning) => `Warning: ${warning}`).join("\n"));
    this.#enter({ name: "active", session });
    whenAborted(launch.lost, () => this.#onLost(session));
    if (this.session === session) lane.open(session);
  }

  async #drainForReload(signal: AbortSignal, next: Launch): Promise<void> {
    const { setup } = this.#plugin;
    const { drainTimeoutMs } = this.#deps.limits;
    // Bad config or a missing secret throws here, while the old process can still keep running.
    setup.context(next.plan.manifest);
    this.lane.hold();
    const idle = this.lane.idle().then(() => true);
    const drained = await within(drainTimeoutMs, unlessAborted(signal, idle));
    if (drained && !next.lost.aborted) return;
    if (this.session) this.lane.open(this.session);
    await next.cleanUp();
    const why = drained
      ? next.explanation
      : `its calls did not end within ${drainTimeoutMs} ms (limits.drain_timeout)`;
    throw brokerError("RELOAD_ABANDONED", why);
  }

  async #deactivate(session: Session, suspension?: AbortSignal): Promise<void> {
    this.lane.target = undefined;
    session.watchdog.stop();
    await session.launch.deactivate(suspension);
  }

  #onLost(session: Session): void {
    session.watchdog.stop();
    if (this.session !== session) return;
    this.lane.target = undefined;
    this.lane.hold();
    const lost: State = { name: "restarting", reason: "its process was lost" };
    this.#state = lost;
    const cleanedUp = session.launch.cleanUp();
    const { signal } = this.#interrupt;
    void this.#changes.run(async () => {
      await cleanedUp;
      // A reload that was under way may have replaced it already.
      if (this.#state !== lost || signal.aborted) return;
      await this.#failOnError(signal, () => this.#restart(session.launch, signal)).catch(() => {});
    });
  }

  async #restart(crashed: Launch, signal: AbortSignal): Promise<void> {
    // Old failures expire only here, outside the loop, or a restart that fails slowly would repeat for ever.
    this.#failureTimes = this.#failureTimes.filter((time) => time > Date.now() - FAILURE_WINDOW_MS);
    for (let reason = crashed.explanation; ; ) {
      const failures = this.#failureTimes.push(Date.now());
      if (failures >= MAX_FAILURES) {
        throw new Error(`It failed ${failures} times, so it waits for "tenon plugin load". Last: ${reason}`);
      }
      this.#enter({ name: "restarting", reason });
      await sleep(FIRST_BACKOFF_MS * 2 ** (failures - 1), undefined, { signal });
      this.restarts += 1;
      this.#options.onRestart();
      try {
        // The old settings are the last resort, since a passing fault must not bring back a replaced secret.
        const orOldSettings = failures === MAX_FAILURES - 1 || crashed.keptSettings !== undefined;
        return await this.#startAgain(crashed, signal, { orOldSettings });
      } catch (error) {
        if (signal.aborted || TenonError.from(error).reason === "PROTOCOL_TOO_NEW") throw error;
        reason = this.#plugin.setup.secrets.redact(messageOf(error));
      }
    }
  }

  /** If the task throws, the replica has failed, unless `stop` interrupted it and is about to set the state. */
  async #failOnError(signal: AbortSignal, task: () => Promise<void>): Promise<void> {
    try {
      await task();
    } catch (thrown) {
      signal.throwIfAborted();
      const error = this.#redacted(thrown);
      this.#detach();
      this.#enter({ name: "failed", reason: error.message });
      throw error;
    }
  }

  #redacted(thrown: unknown): TenonError {
    const error = TenonError.from(thrown, Code.FailedPrecondition);
    return amended(error, { message: this.#plugin.setup.secrets.redact(error.message) });
  }

  #detach(): void {
    this.#plugin.gate.removeLane(this.lane);
    this.#plugin.registrations.unfollow(this.latest);
  }

  #enter(state: State): void {
    const reason = "reason" in state ? state.reason : undefined;
    this.#state = state;
    const record = {
      plugin: this.#plugin.name,
      replica: this.number,
      state: state.name,
      reason,
      plugin_pid: this.session?.launch.pid,
    };
    this.#deps.log[state.name === "failed" ? "error" : "info"](record, "plugin_state");
    // A reason ends with the process's last output, which this log already has.
    this.#log.note(reason ? `${state.name}: ${withoutOutput(reason)}` : state.name);
    this.#options.onState(state);
  }
}

/** The error for a call, or a change, that a plugin cannot take in its present state. */
export function pluginDown(name: string, state: string, why = ""): TenonError {
  const is = state === "failed" ? "has failed" : `is ${state}`;
  return brokerError("PLUGIN_DOWN", `Plugin ${name} ${is}${why && `: ${why}`}`);
}
