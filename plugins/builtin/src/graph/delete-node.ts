import { Code, TenonError, tool } from "tenon-sdk";
import { fields, record } from "../schemas.js";
import { NODE_ID } from "./items.js";

export const deleteNode = tool({
  title: "Delete Node",
  description:
    "Delete a node of the knowledge graph, and all of its edges, for good. If there is no such node, deleted is false.",
  readOnly: false,
  idempotent: true,
  destructive: true,
  input: fields({ id: NODE_ID }, ["id"]),
  output: record({ deleted: { type: "boolean" } }),
  async run({ id }, { graph }) {
    try {
      await graph.deleteNode(id);
      return { deleted: true };
    } catch (error) {
      // A workflow that is resumed may run this step again.
      if (TenonError.from(error).code === Code.NotFound) return { deleted: false };
      throw error;
    }
  },
});
