import { tool } from "tenon-sdk";
import { arrayOf } from "../json-text.js";
import { resultOf } from "../result.js";
import { fields, listOf, record } from "../schemas.js";
import { LIMIT, QUERY } from "../search/hits.js";
import { NODE, nodeJson } from "./items.js";

export const searchNodes = tool({
  title: "Search Nodes",
  description:
    "Find the nodes of the knowledge graph that best match some words, and get them whole, best first.",
  readOnly: true,
  idempotent: true,
  input: fields({ query: QUERY, limit: LIMIT }, ["query"]),
  output: record({ nodes: listOf(NODE) }),
  async run({ query, limit }, { graph, search }) {
    const hits = await search.hybrid(query, { corpora: ["nodes"], limit });
    const nodes = await graph.getNodes(hits.map(({ id }) => id));
    return resultOf({ nodes: arrayOf(nodes.map(nodeJson)) });
  },
});
