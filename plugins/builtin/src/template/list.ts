import { tool } from "tenon-sdk";
import { fields, listOf, record, TEXT } from "../schemas.js";

export const list = tool({
  title: "List Graph Templates",
  description:
    "List the kinds of node and edge that the knowledge graph has, each with the JSON Schema of its properties. " +
    "Use an id as the template_id of graph.create_node or graph.create_edge.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      type: { type: "string", enum: ["node", "edge"] },
      limit: { type: "integer", minimum: 1, default: 100 },
      offset: { type: "integer", minimum: 0, default: 0, description: "How many to skip, oldest first" },
    },
    [],
  ),
  output: record({
    templates: listOf(
      record({
        id: TEXT,
        name: TEXT,
        type: TEXT,
        description: TEXT,
        schema: {},
        is_system: { type: "boolean" },
      }),
    ),
    truncated: { type: "boolean" },
  }),
  async run({ type: wanted, limit, offset }, { graph }) {
    const templates = [];
    let toSkip = offset;
    for await (const { id, name, type, description, schema, isSystem } of graph.listTemplates({
      type: wanted,
    })) {
      if (toSkip-- > 0) continue;
      if (templates.length === limit) return { templates, truncated: true };
      templates.push({ id, name, type, description, schema, is_system: isSystem });
    }
    return { templates, truncated: false };
  },
});
