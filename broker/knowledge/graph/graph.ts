import type { Edge, FindShortestPathRequest, GetNeighboursRequest, Node } from "#gen/graph";
import { FairShare } from "../../base/fair-share.js";
import { fieldChecker, range } from "../../base/schemas/fields.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Work } from "../../store/engine.js";
import type { Store } from "../../store/store.js";
import type { TextIndex } from "../../store/text-index.js";
import { GraphAccess, type GraphDeps, type Scope } from "./access.js";
import { indexNodes, NODE_CORPUS } from "./corpus.js";
import { type ElementKind, Elements } from "./elements.js";
import { itemsById, requireRow } from "./reading.js";
import { EDGES, type EdgeRow, type ElementRow, NODES } from "./tables.js";
import { Templates } from "./templates.js";
import { DIRECTIONS, type Direction, neighbours, type SubgraphIds, shortestPath, Walk } from "./walk.js";

const DEFAULT_NEIGHBOURS = 1000;
/** Walks are limited because each holds a database connection, and the ids that it has reached. */
const WALKS = { capacity: 4, maxPerOwner: 2 };

const checkWalk = fieldChecker<{ depth: number; limit: number; direction: string }>({
  depth: range(1, 100),
  limit: range(1, 10_000),
  direction: { enum: ["", ...DIRECTIONS] },
});

type Ends = Pick<Edge, "sourceNodeId" | "targetNodeId">;

interface Walker extends Caller {
  readonly signal: AbortSignal;
}

interface Subgraph {
  readonly nodes: Node[];
  readonly edges: Edge[];
  readonly truncated: boolean;
}

/** The nodes, edges and templates of each stack, and their traversal. */
export class Graph {
  readonly nodes: Elements<ElementRow, Node, unknown>;
  readonly edges: Elements<EdgeRow, Edge, Ends>;
  readonly templates: Templates;
  readonly #store: Store;
  readonly #access: GraphAccess;
  readonly #walks = new FairShare(WALKS);

  constructor(deps: GraphDeps) {
    this.#store = deps.store;
    this.#access = new GraphAccess(deps);
    this.nodes = new Elements(nodeKind(deps.store.textIndex), this.#access);
    this.edges = new Elements(EDGE_KIND, this.#access);
    this.templates = new Templates(this.#access);
  }

  neighbours(walker: Walker, request: GetNeighboursRequest): Promise<Subgraph> {
    const { nodeId, depth = 1, limit = DEFAULT_NEIGHBOURS } = request;
    checkWalk(request);
    const direction = directionOf(request);
    return this.#walk(walker, request, [nodeId], (walk) =>
      neighbours(walk, nodeId, { depth, direction, limit }),
    );
  }

  shortestPath(walker: Walker, request: FindShortestPathRequest): Promise<Subgraph> {
    const { fromNodeId, toNodeId } = request;
    checkWalk(request);
    const direction = directionOf(request);
    return this.#walk(walker, request, [fromNodeId, toNodeId], (walk) =>
      shortestPath(walk, fromNodeId, toNodeId, direction),
    );
  }

  /** A walk runs in a snapshot, so that a concurrent write cannot leave a gap in its answer. */
  #walk(
    walker: Walker,
    scope: Scope,
    starts: readonly string[],
    find: (walk: Walk) => Promise<SubgraphIds>,
  ): Promise<Subgraph> {
    const view = this.#access.view(walker, scope);
    const work: Work<Subgraph> = async (db) => {
      for (const id of starts) await requireRow(db, NODES, view, id);
      const { nodes, edges, truncated = false } = await find(new Walk(db, view, walker.signal));
      const size = this.#access.answerSize();
      return {
        nodes: await itemsById(db, NODES, view, nodes, size),
        edges: await itemsById(db, EDGES, view, edges, size),
        truncated,
      };
    };
    return this.#walks.run(walker.principal.id, () => this.#store.snapshot(work), walker.signal);
  }
}

function nodeKind(textIndex: TextIndex): ElementKind<ElementRow, Node, unknown> {
  return {
    table: NODES,
    complete: async (_, row) => row,
    onStored: (db, row) => indexNodes(db, textIndex, row.stack, [row]),
    onDeleted: (db, { stack, id }) => textIndex.remove(db, { stack, corpus: NODE_CORPUS }, [id]),
  };
}

const EDGE_KIND: ElementKind<EdgeRow, Edge, Ends> = {
  table: EDGES,
  async complete({ db, view }, row, { sourceNodeId, targetNodeId }) {
    for (const id of [sourceNodeId, targetNodeId]) await requireRow(db, NODES, view, id);
    return { ...row, source_node_id: sourceNodeId, target_node_id: targetNodeId };
  },
};

function directionOf({ direction }: { direction: string }): Direction {
  return (direction || "both") as Direction;
}
