import { tool } from "tenon-sdk";
import { arrayOf } from "../json-text.js";
import { resultOf } from "../result.js";
import { fields, listOf, record } from "../schemas.js";
import { EDGE, edgeJson, NODE, NODE_ID, nodeJson } from "./items.js";

export const neighbours = tool({
  title: "Node Neighbours",
  description:
    "See what a node of the knowledge graph is linked to: the nodes within some steps of it, nearest first, and the edges that lead to them.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      id: NODE_ID,
      depth: { type: "integer", minimum: 1, maximum: 1000, default: 1 },
      direction: {
        type: "string",
        enum: ["out", "in", "both"],
        default: "both",
        description: "Which way edges are followed",
      },
      limit: {
        type: "integer",
        minimum: 1,
        maximum: 1000,
        default: 100,
        description: "The most nodes to give",
      },
    },
    ["id"],
  ),
  output: record({ nodes: listOf(NODE), edges: listOf(EDGE), truncated: { type: "boolean" } }),
  async run({ id, ...options }, { graph }) {
    const { nodes, edges, truncated } = await graph.neighbours(id, options);
    return resultOf({
      nodes: arrayOf(nodes.map(nodeJson)),
      edges: arrayOf(edges.map(edgeJson)),
      truncated: String(truncated),
    });
  },
});
