import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { chunks } from "../../store/rows.js";
import { EDGES, type View, visible } from "./tables.js";

export const DIRECTIONS = ["out", "in", "both"] as const;
export type Direction = (typeof DIRECTIONS)[number];

/** An edge as it was followed, whichever way it points. */
export interface Step {
  readonly edge: string;
  readonly from: string;
  readonly to: string;
}

type Columns = readonly [from: string, to: string];

const FORWARD: Columns = ["source_node_id", "target_node_id"];
const BACKWARD: Columns = ["target_node_id", "source_node_id"];
const WAYS = { out: [FORWARD], in: [BACKWARD], both: [FORWARD, BACKWARD] };

const STEPS_PER_READ = 2000;
const MAX_STEPS = 1_000_000;

/** Follows the visible edges of many nodes at a time, up to a limit for the whole walk. */
export class Walk {
  readonly #db: Knex;
  readonly #view: View;
  readonly #signal: AbortSignal;
  #taken = 0;

  constructor(db: Knex, view: View, signal: AbortSignal) {
    this.#db = db;
    this.#view = view;
    this.#signal = signal;
  }

  async *stepsFrom(nodes: readonly string[], direction: Direction): AsyncGenerator<Step[]> {
    for (const columns of WAYS[direction]) {
      for (const chunk of chunks(nodes.toSorted())) yield* this.#along(columns, chunk);
    }
  }

  /** A read that fills up is continued within its last node, so that a hub is never read twice or whole. */
  async *#along(columns: Columns, sortedNodes: string[]): AsyncGenerator<Step[]> {
    for (let nodes = sortedNodes; nodes.length > 0; ) {
      let steps = await this.#read(columns, nodes, "");
      yield steps;
      const cutAt = steps[STEPS_PER_READ - 1]?.from;
      if (cutAt === undefined) return;
      while (steps.length === STEPS_PER_READ) {
        steps = await this.#read(columns, [cutAt], steps.at(-1)?.edge ?? "");
        yield steps;
      }
      nodes = nodes.slice(nodes.indexOf(cutAt) + 1);
    }
  }

  async #read([from, to]: Columns, nodes: string[], afterEdge: string): Promise<Step[]> {
    this.#signal.throwIfAborted();
    const query = visible(this.#db, EDGES, this.#view).whereIn(from, nodes);
    if (afterEdge) query.where("id", ">", afterEdge);
    const steps: Step[] = await query
      .select({ edge: "id", from, to })
      .orderBy([from, "id"])
      .limit(STEPS_PER_READ);
    this.#taken += steps.length;
    if (this.#taken <= MAX_STEPS) return steps;
    throw brokerError(
      "GRAPH_WALK_TOO_LONG",
      `The walk passed the limit of ${MAX_STEPS} edges. Follow one direction, or start from nearer nodes`,
    );
  }
}
