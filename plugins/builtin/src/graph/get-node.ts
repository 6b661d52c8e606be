import { tool } from "tenon-sdk";
import { resultOf } from "../result.js";
import { fields, record } from "../schemas.js";
import { NODE, NODE_ID, nodeJson } from "./items.js";

export const getNode = tool({
  title: "Get Node",
  description:
    "Read one node of the knowledge graph by its id. If there is none, found is false and node is null.",
  readOnly: true,
  idempotent: true,
  input: fields({ id: NODE_ID }, ["id"]),
  output: record({ node: { anyOf: [NODE, { type: "null" }] }, found: { type: "boolean" } }),
  async run({ id }, { graph }) {
    const node = await graph.getNode(id);
    return resultOf({ node: node ? nodeJson(node) : "null", found: String(node !== undefined) });
  },
});
