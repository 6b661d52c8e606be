import { GraphService } from "#gen/graph";
import type { Graph } from "../../knowledge/graph/graph.js";
import { type Implementation, implement } from "../service.js";

export function graphService(graph: Graph): Implementation {
  const { nodes, edges, templates } = graph;
  return implement(GraphService, {
    createNode: { needs: "graph.write", run: (request, context) => nodes.create(context, request) },
    getNode: { needs: "graph.read", run: (request, context) => nodes.get(context, request) },
    getNodes: {
      needs: "graph.read",
      run: async (request, context) => ({ nodes: await nodes.getMany(context, request) }),
    },
    updateNode: { needs: "graph.write", run: (request, context) => nodes.update(context, request) },
    deleteNode: {
      needs: "graph.write",
      run: (request, context) => nodes.delete(context, request).then(() => ({})),
    },
    listNodes: {
      needs: "graph.read",
      async run(request, context) {
        const { items, nextPageToken } = await nodes.list(context, request);
        return { nodes: items, nextPageToken };
      },
    },
    countNodes: {
      needs: "graph.read",
      run: async (request, context) => ({ count: await nodes.count(context, request) }),
    },

    createEdge: { needs: "graph.write", run: (request, context) => edges.create(context, request) },
    getEdge: { needs: "graph.read", run: (request, context) => edges.get(context, request) },
    getEdges: {
      needs: "graph.read",
      run: async (request, context) => ({ edges: await edges.getMany(context, request) }),
    },
    updateEdge: { needs: "graph.write", run: (request, context) => edges.update(context, request) },
    deleteEdge: {
      needs: "graph.write",
      run: (request, context) => edges.delete(context, request).then(() => ({})),
    },
    listEdges: {
      needs: "graph.read",
      async run(request, context) {
        const { items, nextPageToken } = await edges.list(context, request);
        return { edges: items, nextPageToken };
      },
    },
    countEdges: {
      needs: "graph.read",
      run: async (request, context) => ({ count: await edges.count(context, request) }),
    },

    createTemplate: { needs: "graph.write", run: (request, context) => templates.create(context, request) },
    getTemplate: { needs: "graph.read", run: (request, context) => templates.get(context, request) },
    getTemplates: {
      needs: "graph.read",
      run: async (request, context) => ({ templates: await templates.getMany(context, request) }),
    },
    updateTemplate: { needs: "graph.write", run: (request, context) => templates.update(context, request) },
    deleteTemplate: {
      needs: "graph.write",
      run: (request, context) => templates.delete(context, request).then(() => ({})),
    },
    listTemplates: {
      needs: "graph.read",
      async run(request, context) {
        const { items, nextPageToken } = await templates.list(context, request);
        return { templates: items, nextPageToken };
      },
    },
    countTemplates: {
      needs: "graph.read",
      run: async (request, context) => ({ count: await templates.count(context, request) }),
    },

    getNeighbours: { needs: "graph.read", run: (request, context) => graph.neighbours(context, request) },
    findShortestPath: {
      needs: "graph.read",
      run: (request, context) => graph.shortestPath(context, request),
    },
  });
}
