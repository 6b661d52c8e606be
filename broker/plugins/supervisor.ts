import { Code, messageOf, TenonError } from "#sdk/errors";
import { Sequence, unlessAborted, within } from "../waiting.js";
import { pluginDown } from "./errors.js";
import type { Launch, LaunchPlan } from "./launch.js";
import {
  again,
  bestOf,
  type Startup,
  type State,
  type Supervised,
  type SupervisorParts,
} from "./lifecycle.js";
import type { Manifest } from "./manifest.js";
import { withoutOutput } from "./plugin-log.js";
import { Replica } from "./replica.js";
import type { Session } from "./session.js";

/** One plugin's lifecycle, across its replicas. Its changes happen one at a time, and an unload interrupts those before it. */
export class Supervisor {
  restarts = 0;
  readonly #plugin: Supervised;
  readonly #parts: SupervisorParts;
  readonly #changes = new Sequence();
  #replicas: Replica[] = [];
  /** Those that a reload is starting, or has replaced and that still finish their calls. */
  readonly #passing = new Set<Replica>();
  /** `latest`, as the replicas before these left it. */
  #earlier: Launch | undefined;
  #interrupt = new AbortController();

  constructor(plugin: Supervised, parts: SupervisorParts) {
    this.#plugin = plugin;
    this.#parts = parts;
    plugin.gate.refuse(pluginDown(plugin.name, "not loaded"));
  }

  get state(): State {
    return bestOf(this.#replicas.map(({ state }) => state));
  }

  /** In the order of their numbers. */
  get replicas(): readonly Replica[] {
    return this.#replicas;
  }

  /** The replicas, and those that a reload is bringing in or seeing out. */
  get processes(): readonly Replica[] {
    return [...this.#replicas, ...this.#passing];
  }

  /** The first active replica's. */
  get session(): Session | undefined {
    return this.#replicas.find(({ session }) => session)?.session;
  }

  get sessions(): Session[] {
    return this.processes.flatMap(({ session }) => session ?? []);
  }

  /** An active process, or else the latest to have said Hello. */
  get latest(): Launch | undefined {
    return this.session?.launch ?? this.#replicas.find(({ latest }) => latest)?.latest ?? this.#earlier;
  }

  /** What its process was started from, while it has or is about to get one back. */
  get runningManifest(): Manifest | undefined {
    return this.isAtRest || this.state.name === "starting" ? undefined : this.latest?.plan.manifest;
  }

  get isAtRest(): boolean {
    return this.state.name === "available" || this.state.name === "failed";
  }

  /** Of a plugin that is active, it starts only the replicas that have failed. */
  load(startup: Startup): Promise<void> {
    return this.#change((session, signal) =>
      session ? this.#revive(session.launch.plan) : this.#start(startup, signal),
    );
  }

  reload(startup: Startup): Promise<void> {
    return this.#change((session, signal) => {
      if (!session) return this.#start(startup, signal);
      const [first] = this.#replicas;
      const staysAlone = first && first.number === undefined && this.#wanted === 1;
      return staysAlone ? first.reload(startup) : this.#roll(startup, signal);
    });
  }

  unload(): Promise<void> {
    const { name, gate, offering } = this.#plugin;
    const stopping = pluginDown(name, "stopping");
    const interrupt = this.#interrupt;
    this.#interrupt = new AbortController();
    interrupt.abort(stopping);
    for (const replica of this.processes) replica.interrupt();
    return this.#changes.run(async () => {
      gate.refuse(stopping);
      await Promise.all(this.processes.map((replica) => replica.stop(interrupt.signal)));
      this.#passing.clear();
      this.#replaceAll([]);
      offering.withdraw();
      gate.refuse(pluginDown(name, "not loaded"));
    });
  }

  get #wanted(): number {
    return this.#parts.config.plugin(this.#plugin.name).replicas;
  }

  /** The task finds the plugin either active or at rest. */
  #change(task: (session: Session | undefined, signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this.#interrupt;
    return this.#changes.run(async () => {
      signal.throwIfAborted();
      while (!this.session && !this.isAtRest) {
        await Promise.all(this.#replicas.map((replica) => replica.settled()));
        signal.throwIfAborted();
      }
      await task(this.session, signal);
    });
  }

  /** Side by side, after one build. It fails only if all do. */
  async #start(startup: Startup, signal: AbortSignal): Promise<void> {
    const count = this.#wanted;
    let plan: Promise<LaunchPlan> | undefined;
    const shared: Startup = { ...startup, plan: () => (plan ??= startup.plan(signal)) };
    this.#replaceAll(Array.from({ length: count }, (_, index) => this.#newReplica(index, count)));
    const outcomes = await Promise.allSettled(this.#replicas.map((replica) => replica.start(shared)));
    const failures = outcomes.filter((outcome) => outcome.status === "rejected");
    if (failures.length === count) throw failures[0]?.reason;
  }

  /** One that fails again shows that in the status, and the plugin is still active. */
  async #revive(plan: LaunchPlan): Promise<void> {
    const starts = this.#replicas.map((old, index, all) => {
      if (old.state.name !== "failed") return undefined;
      all[index] = this.#newReplica(index, all.length);
      return all[index].start(again(plan));
    });
    await Promise.allSettled(starts);
  }

  /**
   * Each replica's successor is active before the replica stops taking calls. Once the first one is, there is
   * no way back: the old code is no longer on disk, so only going on ends with one version.
   */
  async #roll(startup: Startup, signal: AbortSignal): Promise<void> {
    const { name, offering } = this.#plugin;
    const count = this.#wanted;
    const plan = await startup.plan(signal);
    const planned: Startup = { ...startup, plan: async () => plan };
    const old = [...this.#replicas];
    const outdate = (): void => {
      for (const replica of old) replica.outdate(new Set(offering.tools));
    };
    const failures: string[] = [];
    for (let index = 0; index < count; index++) {
      signal.throwIfAborted();
      const next = this.#newReplica(index, count);
      this.#passing.add(next);
      const failure = await next.start(planned, outdate).then(() => undefined, messageOf);
      signal.throwIfAborted();
      this.#passing.delete(next);
      if (failure !== undefined && index === 0) {
        throw this.#reloadFailure(
          `${name} was not reloaded, and all that ran goes on: ${failure}`,
          "RELOAD_ABANDONED",
        );
      }
      if (failure !== undefined) failures.push(`Replica ${index + 1}: ${failure}`);
      this.#replicas[index] = next;
      await this.#seeOut(old[index], signal);
    }
    while (this.#replicas.length > count) await this.#seeOut(this.#replicas.pop(), signal);
    this.#refuseIfFailed();
    if (failures.length === 0) return;
    const outcome = `${name} runs only the new version, but ${failures.length} of its ${count} replicas failed to start`;
    throw this.#reloadFailure(
      `${outcome}. "tenon plugin load" tries them again. ${failures[0]}`,
      "RELOAD_INCOMPLETE",
    );
  }

  /** One whose calls outlast the drain timeout finishes them while the reload goes on. */
  async #seeOut(replica: Replica | undefined, signal: AbortSignal): Promise<void> {
    if (!replica) return;
    this.#passing.add(replica);
    const stopped = replica.stop(signal).then(() => this.#passing.delete(replica));
    await within(this.#parts.limits.drainTimeoutMs, unlessAborted(signal, stopped));
  }

  #reloadFailure(message: string, reason: string): TenonError {
    this.#plugin.log.note(withoutOutput(message));
    return new TenonError(Code.Aborted, message, { reason });
  }

  #newReplica(index: number, count: number): Replica {
    const replica = new Replica(this.#plugin, this.#parts, {
      number: count > 1 ? index + 1 : undefined,
      onState: ({ name }) => {
        if (name === "starting" || name === "active") this.#plugin.gate.accept();
        else if (name === "failed") this.#refuseIfFailed();
      },
      onRestart: () => {
        this.restarts += 1;
      },
    });
    replica.restarts = this.#replicas[index]?.restarts ?? 0;
    return replica;
  }

  #replaceAll(replicas: Replica[]): void {
    this.#earlier = this.latest;
    this.#replicas = replicas;
  }

  #refuseIfFailed(): void {
    const { name, gate, offering } = this.#plugin;
    const { state } = this;
    // A reload may be about to bring one in.
    const hopeful = [...this.#passing].some((replica) => replica.state.name === "starting");
    if (state.name !== "failed" || hopeful) return;
    gate.refuse(pluginDown(name, "failed", state.reason));
    offering.withdraw();
  }
}
