import { setTimeout as sleep } from "node:timers/promises";
import { equals } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { type Hello, PluginContextSchema } from "#gen/plugin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { ToolRegistry } from "../tools/registry.js";
import { Sequence, unlessAborted, whenAborted, within } from "../waiting.js";
import { pluginDown } from "./errors.js";
import type { Gate } from "./gate.js";
import { Launch, type LaunchParts, type LaunchPlan } from "./launch.js";
import type { Manifest } from "./manifest.js";
import type { Offering } from "./offering.js";
import { type PluginLog, withoutOutput } from "./plugin-log.js";
import { Session, type SessionParts } from "./session.js";
import type { PluginSetup, SetupParts } from "./setup.js";

export type State =
  | { readonly name: "available" | "starting" | "stopping" }
  | { readonly name: "active"; readonly session: Session }
  | { readonly name: "restarting" | "failed"; readonly reason: string };

export interface SupervisorParts extends LaunchParts, SessionParts, SetupParts {
  readonly registry: ToolRegistry;
  readonly log: Logger;
}

interface Supervised {
  readonly name: string;
  readonly setup: PluginSetup;
  readonly log: PluginLog;
  readonly offering: Offering;
  readonly gate: Gate<Session>;
}

/** How to bring a plugin up. */
export interface Startup {
  /** Reads the manifest, builds, and waits for what the plugin depends on. */
  plan(signal: AbortSignal): Promise<LaunchPlan>;
  /** Throws to refuse the new process. */
  vet(hello: Hello): void;
}

const MAX_FAILURES = 5;
const FAILURE_WINDOW_MS = 60_000;
const FIRST_BACKOFF_MS = 100;

/** One plugin's lifecycle. Its changes happen one at a time, and an unload interrupts those before it. */
export class Supervisor {
  restarts = 0;
  /** The latest process to have said Hello, running or not. */
  latest: Launch | undefined;
  readonly #plugin: Supervised;
  readonly #parts: SupervisorParts;
  readonly #changes = new Sequence();
  #state: State = { name: "available" };
  #interrupt = new AbortController();
  #failureTimes: number[] = [];

  constructor(plugin: Supervised, parts: SupervisorParts) {
    this.#plugin = plugin;
    this.#parts = parts;
    plugin.gate.refuse(pluginDown(plugin.name, "not loaded"));
  }

  get state(): State {
    return this.#state;
  }

  get session(): Session | undefined {
    return this.#state.name === "active" ? this.#state.session : undefined;
  }

  /** What its process was started from, while it has or is about to get one back. */
  get runningManifest(): Manifest | undefined {
    return this.isAtRest || this.#state.name === "starting" ? undefined : this.latest?.plan.manifest;
  }

  get isAtRest(): boolean {
    return this.#state.name === "available" || this.#state.name === "failed";
  }

  /** Does nothing to a plugin that is active. */
  load(startup: Startup): Promise<void> {
    return this.#change(async (signal) => {
      if (!this.session) await this.#start(startup, signal);
    });
  }

  /** If the new process does not get as far as Hello, or the old cannot be drained, the old goes on. */
  reload(startup: Startup): Promise<void> {
    return this.#change(async (signal) => {
      const old = this.session;
      if (!old) return this.#start(startup, signal);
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

  unload(): Promise<void> {
    const { name, gate, offering } = this.#plugin;
    const stopping = pluginDown(name, "stopping");
    this.#interrupt.abort(stopping);
    this.#interrupt = new AbortController();
    return this.#changes.run(async () => {
      gate.refuse(stopping);
      const { session } = this;
      if (session) {
        this.#enter({ name: "stopping" });
        await within(this.#parts.limits.drainTimeoutMs, gate.idle());
        await this.#retire(session);
      }
      offering.withdraw();
      gate.refuse(pluginDown(name, "not loaded"));
      if (this.#state.name !== "available") this.#enter({ name: "available" });
    });
  }

  #change(task: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this.#interrupt;
    return this.#changes.run(async () => {
      signal.throwIfAborted();
      await task(signal);
    });
  }

  #start(startup: Startup, signal: AbortSignal): Promise<void> {
    this.#failureTimes = [];
    this.#enter({ name: "starting" });
    this.#plugin.gate.hold();
    return this.#failingVisibly(signal, async () =>
      this.#activate(await this.#launch(startup, signal), signal),
    );
  }

  async #launch(startup: Startup, signal: AbortSignal): Promise<Launch> {
    const launch = new Launch(await startup.plan(signal), this.#parts, this.#plugin.log);
    const hello = await launch.start(signal);
    try {
      startup.vet(hello);
    } catch (error) {
      await launch.stop();
      throw error;
    }
    return launch;
  }

  async #activate(launch: Launch, signal: AbortSignal): Promise<void> {
    const { setup, offering, gate, log } = this.#plugin;
    this.latest = launch;
    try {
      const context = setup.context(launch.plan.manifest);
      await launch.activate(context, signal);
      await offering.follow(launch, () => gate.resize(launch.registration?.maxConcurrency));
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
      log.note(`Warning: ${warning}`);
    this.#enter({ name: "active", session });
    whenAborted(launch.lost, () => this.#onLost(session));
    if (this.session === session) gate.open(session);
  }

  async #drainForReload(signal: AbortSignal, next: Launch): Promise<void> {
    const { name, gate, setup } = this.#plugin;
    const { drainTimeoutMs } = this.#parts.limits;
    // Whatever is sure to fail the new process should do so while the old one can still go on.
    setup.context(next.plan.manifest);
    gate.hold();
    const drained = await within(
      drainTimeoutMs,
      unlessAborted(
        signal,
        gate.idle().then(() => true),
      ),
    );
    if (drained && !next.lost.aborted) return;
    if (this.session) gate.open(this.session);
    await next.cleanUp();
    const why = drained
      ? next.explanation
      : `its calls did not end within ${drainTimeoutMs} ms (limits.drain_timeout)`;
    throw new TenonError(Code.Aborted, `${name} was not reloaded, and the old process goes on: ${why}`, {
      reason: "RELOAD_ABANDONED",
    });
  }

  async #retire(session: Session): Promise<void> {
    this.#plugin.gate.forgetTarget();
    session.watchdog.stop();
    await session.launch.deactivate();
  }

  #onLost(session: Session): void {
    session.watchdog.stop();
    if (this.session !== session) return;
    const { gate } = this.#plugin;
    gate.forgetTarget();
    gate.hold();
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
    const startup: Startup = { plan: async () => crashed.plan, vet: () => {} };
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
      try {
        const launch = await this.#launch(startup, signal);
        if (crashed.excess) launch.warnings.push(`It was restarted because it ${crashed.excess}`);
        return await this.#activate(launch, signal);
      } catch (error) {
        if (signal.aborted || TenonError.from(error).reason === "PROTOCOL_TOO_NEW") throw error;
        reason = this.#plugin.setup.secrets.redact(messageOf(error));
      }
    }
  }

  /** A failure becomes the plugin's state, unless an unload caused it and is about to set its own. */
  async #failingVisibly(signal: AbortSignal, task: () => Promise<void>): Promise<void> {
    const { name, gate, offering, setup } = this.#plugin;
    try {
      await task();
    } catch (thrown) {
      signal.throwIfAborted();
      const { code, message, ...details } = TenonError.from(thrown, Code.FailedPrecondition);
      const error = new TenonError(code, setup.secrets.redact(message), details);
      this.#enter({ name: "failed", reason: error.message });
      gate.refuse(pluginDown(name, "failed", error.message));
      offering.withdraw();
      throw error;
    }
  }

  #enter(state: State): void {
    const { name, log } = this.#plugin;
    const reason = "reason" in state ? state.reason : undefined;
    this.#state = state;
    const record = { plugin: name, state: state.name, reason, plugin_pid: this.session?.launch.pid };
    this.#parts.log[state.name === "failed" ? "error" : "info"](record, "plugin_state");
    // The output that a reason ends with is in this log already.
    log.note(reason ? `${state.name}: ${withoutOutput(reason)}` : state.name);
  }
}
