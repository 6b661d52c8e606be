import { GraphService } from "#gen/graph";
import type { Graph } from "../../knowledge/graph/graph.js";
import type { Caller } from "../../policy/access/caller.js";
import { readsOf } from "../../policy/access/read-set.js";
import type { ReadTracker } from "../../policy/trust/read-tracker.js";
import { type Implementation, implement } from "../service.js";

interface Item {
  readonly id: string;
  readonly source: string;
}

export function graphService(graph: Graph, reads: ReadTracker): Implementation {
  const { nodes, edges, templates } = graph;
  // What a caller is given counts towards the lineage of the memories that it writes next.
  const given = <Items extends Item[]>(caller: Caller, kind: string, items: Items): Promise<Items> =>
    reads.note(caller, readsOf(kind, items)).then(() => items);
  const givenOne = <One extends Item>(caller: Caller, kind: string, item: One): Promise<One> =>
    given(caller, kind, [item]).then(() => item);
  const givenSubgraph = async <Found extends { nodes: Item[]; edges: Item[] }>(
    caller: Caller,
    found: Found,
  ): Promise<Found> => {
    await given(caller, "edge", found.edges);
    await given(caller, "node", found.nodes);
    return found;
  };
  return implement(GraphService, {
    createNode: (request, { caller }) => nodes.create(caller, request),
    getNode: async (request, { caller }) => givenOne(caller, "node", await nodes.get(caller, request)),
    getNodes: async (request, { caller }) => ({
      nodes: await given(caller, "node", await nodes.getMany(caller, request)),
    }),
    updateNode: (request, { caller }) => nodes.update(caller, request),
    deleteNode: (request, { caller }) => nodes.delete(caller, request).then(() => ({})),
    async listNodes(request, { caller }) {
      const { items, nextPageToken } = await nodes.list(caller, request);
      return { nodes: await given(caller, "node", items), nextPageToken };
    },
    countNodes: async (request, { caller }) => ({ count: await nodes.count(caller, request) }),

    createEdge: (request, { caller }) => edges.create(caller, request),
    getEdge: async (request, { caller }) => givenOne(caller, "edge", await edges.get(caller, request)),
    getEdges: async (request, { caller }) => ({
      edges: await given(caller, "edge", await edges.getMany(caller, request)),
    }),
    updateEdge: (request, { caller }) => edges.update(caller, request),
    deleteEdge: (request, { caller }) => edges.delete(caller, request).then(() => ({})),
    async listEdges(request, { caller }) {
      const { items, nextPageToken } = await edges.list(caller, request);
      return { edges: await given(caller, "edge", items), nextPageToken };
    },
    countEdges: async (request, { caller }) => ({ count: await edges.count(caller, request) }),

    createTemplate: (request, { caller }) => templates.create(caller, request),
    getTemplate: async (request, { caller }) =>
      givenOne(caller, "template", await templates.get(caller, request)),
    getTemplates: async (request, { caller }) => ({
      templates: await given(caller, "template", await templates.getMany(caller, request)),
    }),
    updateTemplate: (request, { caller }) => templates.update(caller, request),
    deleteTemplate: (request, { caller }) => templates.delete(caller, request).then(() => ({})),
    async listTemplates(request, { caller }) {
      const { items, nextPageToken } = await templates.list(caller, request);
      return { templates: await given(caller, "template", items), nextPageToken };
    },
    countTemplates: async (request, { caller }) => ({ count: await templates.count(caller, request) }),

    getNeighbours: async (request, { caller, signal }) =>
      givenSubgraph(caller, await graph.neighbours({ ...caller, signal }, request)),
    findShortestPath: async (request, { caller, signal }) =>
      givenSubgraph(caller, await graph.shortestPath({ ...caller, signal }, request)),
  });
}
