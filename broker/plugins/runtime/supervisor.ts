import { Sequence } from "../../base/waiting.js";
import { pluginDown } from "../errors.js";
import type { Manifest } from "../manifest/manifest.js";
import type { Launch, LaunchPlan } from "./launch.js";
import { again, type Startup, type State, type Supervised, type SupervisorParts } from "./lifecycle.js";
import type { Replica } from "./replica.js";
import { reloadInTurn } from "./rolling-reload.js";
import { Roster } from "./roster.js";
import type { Session } from "./session.js";

/** One plugin's lifecycle. Its changes happen one at a time, and an unload interrupts those before it. */
export class Supervisor {
  readonly #plugin: Supervised;
  readonly #parts: SupervisorParts;
  readonly #changes = new Sequence();
  readonly #roster: Roster;
  /** `latest`, as the replicas before these left it. */
  #earlier: Launch | undefined;
  #interrupt = new AbortController();

  constructor(plugin: Supervised, parts: SupervisorParts) {
    this.#plugin = plugin;
    this.#parts = parts;
    this.#roster = new Roster(plugin, parts);
    plugin.gate.refuse(pluginDown(plugin.name, "not loaded"));
  }

  get state(): State {
    return this.#roster.state;
  }

  get restarts(): number {
    return this.#roster.restarts;
  }

  /** In the order of their numbers. */
  get replicas(): readonly Replica[] {
    return this.#roster.replicas;
  }

  /** The replicas, and those that a reload is bringing in or seeing out. */
  get processes(): readonly Replica[] {
    return [...this.#roster.replicas, ...this.#roster.passing];
  }

  /** The first active replica's. */
  get session(): Session | undefined {
    return this.#roster.replicas.find(({ session }) => session)?.session;
  }

  get sessions(): Session[] {
    return this.processes.flatMap(({ session }) => session ?? []);
  }

  /** An active process, or else the latest to have said Hello. */
  get latest(): Launch | undefined {
    return (
      this.session?.launch ?? this.#roster.replicas.find(({ latest }) => latest)?.latest ?? this.#earlier
    );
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
      const [first] = this.#roster.replicas;
      const count = this.#wanted;
      if (first && first.number === undefined && count === 1) return first.reload(startup);
      const { drainTimeoutMs } = this.#parts.limits;
      return reloadInTurn(this.#plugin, this.#roster, { startup, count, drainTimeoutMs, signal });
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
      this.#roster.passing.clear();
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
        await Promise.all(this.#roster.replicas.map((replica) => replica.settled()));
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
    this.#replaceAll(Array.from({ length: count }, (_, index) => this.#roster.recruit(index, count)));
    const outcomes = await Promise.allSettled(this.#roster.replicas.map((replica) => replica.start(shared)));
    const failures = outcomes.filter((outcome) => outcome.status === "rejected");
    if (failures.length === count) throw failures[0]?.reason;
  }

  /** One that fails again shows that in the status, and the plugin is still active. */
  async #revive(plan: LaunchPlan): Promise<void> {
    const starts = this.#roster.replicas.map((old, index, all) => {
      if (old.state.name !== "failed") return undefined;
      all[index] = this.#roster.recruit(index, all.length);
      return all[index].start(again(plan));
    });
    await Promise.allSettled(starts);
  }

  #replaceAll(replicas: Replica[]): void {
    this.#earlier = this.latest;
    this.#roster.replicas = replicas;
  }
}
