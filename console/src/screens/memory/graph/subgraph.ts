import { type Edge, GraphService, type Node } from "#gen/graph";
import { call } from "../../../api/client.js";
import { MAX_BOXES } from "../picture/layout.js";

export interface View {
  readonly stackId?: string;
  /** Without it the view is a sample of the graph. */
  readonly node?: string;
  /** With it the view is the shortest path from `node`, and otherwise that node's neighbours. */
  readonly to?: string;
  readonly depth?: string;
  readonly direction?: string;
}

export interface Part {
  /** The chosen node, if there is one, comes first. */
  readonly nodes: Node[];
  readonly edges: Edge[];
  readonly truncated: boolean;
}

const { getNode, getNodes, getNeighbours, findShortestPath, listEdges, listNodes } = GraphService.method;
const SAMPLE_SIZE = 20;

export async function readPart(
  { stackId, node, to, depth, direction }: View,
  signal: AbortSignal,
): Promise<Part> {
  if (!node) return readSample(stackId, signal);
  const [start, { nodes, edges, truncated }] = await Promise.all([
    call(getNode, { id: node, stackId }, { signal }),
    to
      ? call(findShortestPath, { fromNodeId: node, toNodeId: to, direction, stackId }, { signal })
      : call(
          getNeighbours,
          { nodeId: node, depth: Number(depth ?? 1), direction, limit: MAX_BOXES - 1, stackId },
          { signal },
        ),
  ]);
  const all = [start, ...nodes.filter(({ id }) => id !== node)];
  return { nodes: all.slice(0, MAX_BOXES), edges, truncated: truncated || all.length > MAX_BOXES };
}

/** The oldest edges with their nodes, or the oldest nodes of a graph that has no edges. */
async function readSample(stackId: string | undefined, signal: AbortSignal): Promise<Part> {
  const page = { stackId, pageSize: SAMPLE_SIZE };
  const { edges, nextPageToken } = await call(listEdges, page, { signal });
  const ids = [...new Set(edges.flatMap(({ sourceNodeId, targetNodeId }) => [sourceNodeId, targetNodeId]))];
  const found = await (ids.length > 0
    ? call(getNodes, { ids, stackId }, { signal })
    : call(listNodes, page, { signal }));
  return { nodes: found.nodes, edges, truncated: !!(nextPageToken || found.nextPageToken) };
}
