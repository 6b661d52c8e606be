import { GraphService } from "#gen/graph";
import type { Graph } from "../../knowledge/graph/graph.js";
import { type Implementation, implement } from "../service.js";

export function graphService(graph: Graph): Implementation {
  const { nodes, edges, templates } = graph;
  return implement(GraphService, {
    createNode: (request, { caller }) => nodes.create(caller, request),
    getNode: (request, { caller }) => nodes.get(caller, request),
    getNodes: async (request, { caller }) => ({ nodes: await nodes.getMany(caller, request) }),
    updateNode: (request, { caller }) => nodes.update(caller, request),
    deleteNode: (request, { caller }) => nodes.delete(caller, request).then(() => ({})),
    async listNodes(request, { caller }) {
      const { items, nextPageToken } = await nodes.list(caller, request);
      return { nodes: items, nextPageToken };
    },
    countNodes: async (request, { caller }) => ({ count: await nodes.count(caller, request) }),

    createEdge: (request, { caller }) => edges.create(caller, request),
    getEdge: (request, { caller }) => edges.get(caller, request),
    getEdges: async (request, { caller }) => ({ edges: await edges.getMany(caller, request) }),
    updateEdge: (request, { caller }) => edges.update(caller, request),
    deleteEdge: (request, { caller }) => edges.delete(caller, request).then(() => ({})),
    async listEdges(request, { caller }) {
      const { items, nextPageToken } = await edges.list(caller, request);
      return { edges: items, nextPageToken };
    },
    countEdges: async (request, { caller }) => ({ count: await edges.count(caller, request) }),

    createTemplate: (request, { caller }) => templates.create(caller, request),
    getTemplate: (request, { caller }) => templates.get(caller, request),
    getTemplates: async (request, { caller }) => ({ templates: await templates.getMany(caller, request) }),
    updateTemplate: (request, { caller }) => templates.update(caller, request),
    deleteTemplate: (request, { caller }) => templates.delete(caller, request).then(() => ({})),
    async listTemplates(request, { caller }) {
      const { items, nextPageToken } = await templates.list(caller, request);
      return { templates: items, nextPageToken };
    },
    countTemplates: async (request, { caller }) => ({ count: await templates.count(caller, request) }),

    getNeighbours: (request, { caller, signal }) => graph.neighbours({ ...caller, signal }, request),
    findShortestPath: (request, { caller, signal }) => graph.shortestPath({ ...caller, signal }, request),
  });
}
