import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { chunks } from "../../store/rows.js";
import { EDGES, type View, visible } from "./tables.js";

export const DIRECTIONS = ["out", "in", "both"] as const;
export type Direction = (typeof DIRECTIONS)[number];

/** An edge as it was followed, whichever way it points. */
interface Step {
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

export interface SubgraphIds {
  readonly nodes: string[];
  readonly edges: string[];
  readonly truncated?: boolean;
}

/** A breadth-first search from one end of a path. */
interface Side {
  readonly direction: Direction;
  /** The step that first reached each node. The side's own end has none. */
  readonly reached: Map<string, Step | undefined>;
  frontier: string[];
}

const OPPOSITE = { out: "in", in: "out", both: "both" } as const;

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

  /**
   * When a read reaches its limit, the next one continues within its last node, so that a node with many
   * edges is read in pages.
   */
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

/** Finds neighbours nearest first, with every edge that joins a node to one that is a step nearer. */
export async function neighbours(
  walk: Walk,
  start: string,
  { depth, direction, limit }: { depth: number; direction: Direction; limit: number },
): Promise<SubgraphIds> {
  const distances = new Map([[start, 0]]);
  const nodes: string[] = [];
  const edges: string[] = [];
  let frontier = [start];
  for (let distance = 1; distance <= depth && frontier.length > 0; distance++) {
    const nearer = nodes.length;
    for await (const steps of walk.stepsFrom(frontier, direction)) {
      for (const { edge, to } of steps) {
        if (!distances.has(to)) {
          if (nodes.length === limit) return { nodes, edges, truncated: true };
          distances.set(to, distance);
          nodes.push(to);
        }
        if (distances.get(to) === distance) edges.push(edge);
      }
    }
    frontier = nodes.slice(nearer);
  }
  return { nodes, edges };
}

/** Searches from both ends, a whole level at a time, so the first node that both reach is on a shortest path. */
export async function shortestPath(
  walk: Walk,
  from: string,
  to: string,
  direction: Direction,
): Promise<SubgraphIds> {
  const ahead: Side = { direction, reached: new Map([[from, undefined]]), frontier: [from] };
  const behind: Side = {
    direction: OPPOSITE[direction],
    reached: new Map([[to, undefined]]),
    frontier: [to],
  };
  let meeting = from === to ? from : undefined;
  while (meeting === undefined) {
    const [side, other] = ahead.frontier.length <= behind.frontier.length ? [ahead, behind] : [behind, ahead];
    if (side.frontier.length === 0) return { nodes: [], edges: [] };
    meeting = await advance(walk, side, other);
  }
  const before = stepsBack(ahead, meeting).reverse();
  const after = stepsBack(behind, meeting);
  return {
    nodes: [...before.map((step) => step.from), meeting, ...after.map((step) => step.from)],
    edges: [...before, ...after].map((step) => step.edge),
  };
}

/** Expands one side by a level, and returns the node at which the sides meet, if they do. */
async function advance(walk: Walk, side: Side, other: Side): Promise<string | undefined> {
  const next: string[] = [];
  for await (const steps of walk.stepsFrom(side.frontier, side.direction)) {
    for (const step of steps) {
      if (side.reached.has(step.to)) continue;
      side.reached.set(step.to, step);
      if (other.reached.has(step.to)) return step.to;
      next.push(step.to);
    }
  }
  side.frontier = next;
  return undefined;
}

function stepsBack({ reached }: Side, node: string): Step[] {
  const steps: Step[] = [];
  for (let step = reached.get(node); step; step = reached.get(step.from)) steps.push(step);
  return steps;
}
