import { setTimeout as sleep } from "node:timers/promises";
import { equals } from "@bufbuild/protobuf";
import { PluginContextSchema } from "#gen/plugin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { amended, brokerError } from "../../base/errors.js";
import { Sequence, unlessAborted, whenAborted, within } from "../../base/waiting.js";
import type { Tool } from "../../tools/tool.js";
import { pluginDown } from "../errors.js";
import { withoutOutput } from "../process/output.js";
import type { Lane } from "./lane.js";
import { Launch } from "./launch.js";
import { again, type Startup, type State, type Supervised, type SupervisorParts } from "./lifecycle.js";
import type { ProcessLog } from "./plugin-log.js";
import { Session } from "./session.js";

interface ReplicaRole {
  /** Undefined for a plugin's only process. */
  readonly number: number | undefined;
  onState(state: State): void;
  onRestart(): void;
}

const MAX_FAILURES = 5;
const FAILURE_WINDOW_MS = 60_000;
const FIRST_BACKOFF_MS = 100;

/** Keeps one process of a plugin running, from one start to one stop. Its changes happen one at a time. */
export class Replica {
  readonly number: number | undefined;
  readonly lane: Lane<Session>;
  restarts = 0;
  /** The latest process to have said Hello, running or not. */
  latest: Launch | undefined;
  readonly #plugin: Supervised;
  readonly #parts: SupervisorParts;
  readonly #role: ReplicaRole;
  readonly #log: ProcessLog;
  readonly #changes = new Sequence();
  readonly #interrupt = new AbortController();
  #state: State = { name: "available" };
  #failureTimes: number[] = [];

  constructor(plugin: Supervised, parts: SupervisorParts, role: ReplicaRole) {
    this.number = role.number;
    this.lane = plugin.gate.addLane();
    this.#plugin = plugin;
    this.#parts = parts;
    this.#role = role;
    this.#log = role.number ? plugin.log.ofReplica(role.number) : plugin.log;
  }

  get state(): State {
    return this.#state;
  }

  get session(): Session | undefined {
    return this.#state.name === "active" ? this.#state.session : undefined;
  }

  /** `onActivated` comes before its tools are offered. */
  start(startup: Startup, onActivated?: () => void): Promise<void> {
    this.#enter({ name: "starting" });
    return this.#change((signal) =>
      this.#failingVisibly(signal, async () =>
        this.#activate(await this.#launch(startup, signal), signal, onActivated),
      ),
    );
  }

  /**
   * Hands over to a new process, for a plugin that may have state. If that does not get as far as Hello,
   * or the old cannot be drained, the old goes on.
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
      // One that was lost meanwhile may still be running, and the two must never be active together.
      await (old.launch.lost.aborted ? old.launch.cleanUp() : this.#retire(old));
      await this.#failingVisibly(signal, () => this.#activate(next, signal));
    });
  }

  /** A newer version is about to be offered. This one goes on serving the tools that stay the same. */
  outdate(tools: ReadonlySet<Tool>): void {
    this.lane.onlyTools ??= tools;
    this.#plugin.offering.unfollow(this.latest);
  }

  /** Gives up any start, restart or reload, now and from now on. */
  interrupt(): void {
    this.#interrupt.abort(pluginDown(this.#plugin.name, "stopping"));
  }

  /** Open calls have all the time they need until `hurry` is aborted, and then the drain timeout. */
  stop(hurry: AbortSignal): Promise<void> {
    this.interrupt();
    return this.#changes.run(async () => {
      const { session } = this;
      if (session) {
        this.lane.hold();
        this.#enter({ name: "stopping" });
        const idle = this.lane.idle();
        await unlessAborted(hurry, idle).catch(() => within(this.#parts.limits.drainTimeoutMs, idle));
        await this.#retire(session);
      }
      this.#leave();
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
    const launch = new Launch(await startup.plan(signal), this.#parts, this.#log);
    const hello = await launch.start(signal);
    try {
      startup.vet(hello);
    } catch (error) {
      await launch.stop();
      throw error;
    }
    return launch;
  }

  async #activate(launch: Launch, signal: AbortSignal, onActivated?: () => void): Promise<void> {
    const { setup, offering } = this.#plugin;
    const { lane } = this;
    offering.unfollow(this.latest);
    this.latest = launch;
    try {
      const context = setup.context(launch.plan.manifest);
      await launch.activate(context, signal);
      onActivated?.();
      const resize = (): void => lane.resize(launch.registration?.maxConcurrency);
      if (!lane.onlyTools) await offering.follow(launch, resize);
      resize();
      // Nobody could tell it of a change while it was activating.
      const current = setup.context(launch.plan.manifest);
      if (!equals(PluginContextSchema, context, current))
        launch.link.notify({ case: "contextChanged", value: current });
    } catch (error) {
      await launch.stop();
      throw error;
    }
    const session = new Session(launch, setup.secrets, this.#parts);
    for (const warning of [...launch.warnings, ...offering.report().warnings])
      this.#log.note(`Warning: ${warning}`);
    this.#enter({ name: "active", session });
    whenAborted(launch.lost, () => this.#onLost(session));
    if (this.session === session) lane.open(session);
  }

  async #drainForReload(signal: AbortSignal, next: Launch): Promise<void> {
    const { name, setup } = this.#plugin;
    const { drainTimeoutMs } = this.#parts.limits;
    // Whatever is sure to fail the new process should do so while the old one can still go on.
    setup.context(next.plan.manifest);
    this.lane.hold();
    const drained = await within(
      drainTimeoutMs,
      unlessAborted(
        signal,
        this.lane.idle().then(() => true),
      ),
    );
    if (drained && !next.lost.aborted) return;
    if (this.session) this.lane.open(this.session);
    await next.cleanUp();
    const why = drained
      ? next.explanation
      : `its calls did not end within ${drainTimeoutMs} ms (limits.drain_timeout)`;
    throw brokerError("RELOAD_ABANDONED", `${name} was not reloaded, and the old process goes on: ${why}`);
  }

  async #retire(session: Session): Promise<void> {
    this.lane.target = undefined;
    session.watchdog.stop();
    await session.launch.deactivate();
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
      await this.#failingVisibly(signal, () => this.#restart(session.launch, signal)).catch(() => {});
    });
  }

  async #restart(crashed: Launch, signal: AbortSignal): Promise<void> {
    // Failed restarts are all counted however long they take, or a slow failure would repeat for ever.
    this.#failureTimes = this.#failureTimes.filter((time) => time > Date.now() - FAILURE_WINDOW_MS);
    for (let reason = crashed.explanation; ; ) {
      const failures = this.#failureTimes.push(Date.now());
      if (failures >= MAX_FAILURES) {
        throw new Error(`It failed ${failures} times, so it waits for "tenon plugin load". Last: ${reason}`);
      }
      this.#enter({ name: "restarting", reason });
      await sleep(FIRST_BACKOFF_MS * 2 ** (failures - 1), undefined, { signal });
      this.restarts += 1;
      this.#role.onRestart();
      try {
        const launch = await this.#launch(again(crashed.plan), signal);
        if (crashed.excess) launch.warnings.push(`It was restarted because it ${crashed.excess}`);
        return await this.#activate(launch, signal);
      } catch (error) {
        if (signal.aborted || TenonError.from(error).reason === "PROTOCOL_TOO_NEW") throw error;
        reason = this.#plugin.setup.secrets.redact(messageOf(error));
      }
    }
  }

  /** A failure becomes the replica's state, unless a stop caused it and is about to set its own. */
  async #failingVisibly(signal: AbortSignal, task: () => Promise<void>): Promise<void> {
    try {
      await task();
    } catch (thrown) {
      signal.throwIfAborted();
      const failure = TenonError.from(thrown, Code.FailedPrecondition);
      const error = amended(failure, { message: this.#plugin.setup.secrets.redact(failure.message) });
      this.#leave();
      this.#enter({ name: "failed", reason: error.message });
      throw error;
    }
  }

  #leave(): void {
    this.#plugin.gate.removeLane(this.lane);
    this.#plugin.offering.unfollow(this.latest);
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
    this.#parts.log[state.name === "failed" ? "error" : "info"](record, "plugin_state");
    // The output that a reason ends with is in this log already.
    this.#log.note(reason ? `${state.name}: ${withoutOutput(reason)}` : state.name);
    this.#role.onState(state);
  }
}
