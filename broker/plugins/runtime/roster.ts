import { pluginDown } from "../errors.js";
import { bestOf, type State, type Supervised, type SupervisorParts } from "./lifecycle.js";
import { Replica } from "./replica.js";

/** A plugin's replicas, and what their states add up to. */
export class Roster {
  /** In the order of their numbers. */
  replicas: Replica[] = [];
  /** Those that a reload is starting, or has replaced and that still finish their calls. */
  readonly passing = new Set<Replica>();
  restarts = 0;
  readonly #plugin: Supervised;
  readonly #parts: SupervisorParts;

  constructor(plugin: Supervised, parts: SupervisorParts) {
    this.#plugin = plugin;
    this.#parts = parts;
  }

  get state(): State {
    return bestOf(this.replicas.map(({ state }) => state));
  }

  /** One for the place `index` among `count`, which it does not take yet. */
  recruit(index: number, count: number): Replica {
    const replica = new Replica(this.#plugin, this.#parts, {
      number: count > 1 ? index + 1 : undefined,
      onState: ({ name }) => {
        if (name === "starting" || name === "active") this.#plugin.gate.accept();
        else if (name === "failed") this.refuseIfFailed();
      },
      onRestart: () => {
        this.restarts += 1;
      },
    });
    replica.restarts = this.replicas[index]?.restarts ?? 0;
    return replica;
  }

  refuseIfFailed(): void {
    const { name, gate, offering } = this.#plugin;
    const { state } = this;
    // A reload may be about to bring one in.
    const hopeful = [...this.passing].some((replica) => replica.state.name === "starting");
    if (state.name !== "failed" || hopeful) return;
    gate.refuse(pluginDown(name, "failed", state.reason));
    offering.withdraw();
  }
}
