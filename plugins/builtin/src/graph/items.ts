import { type GraphEdge, type GraphNode, type RawJson, rawJson, type ToolContext } from "tenon-sdk";
import { membersOf } from "../json-text.js";
import { record, TEXT, text } from "../schemas.js";

export const NODE_ID = text("A node's id");

export const CONTENTS = {
  template_id: text("The template that the properties must fit; template.list shows them"),
  properties: { type: "object" },
} as const;

export const NODE = record({
  id: TEXT,
  label: TEXT,
  template_id: { type: ["string", "null"] },
  properties: { type: "object" },
  source: { ...TEXT, description: "Who made it" },
  created_at: TEXT,
  updated_at: TEXT,
});

export const EDGE = record({ ...NODE.properties, source_node_id: TEXT, target_node_id: TEXT });

/** The input's properties, with every number as it was written. */
export function propertiesOf({ inputJson }: ToolContext): RawJson | undefined {
  const json = membersOf(inputJson).get("properties");
  return json === undefined ? undefined : rawJson(json);
}

export function showNode({ id, label, templateId, properties, source, createdAt, updatedAt }: GraphNode) {
  return {
    id,
    label,
    template_id: templateId ?? null,
    properties,
    source,
    created_at: createdAt?.toISOString(),
    updated_at: updatedAt?.toISOString(),
  };
}

export function showEdge(edge: GraphEdge) {
  return { ...showNode(edge), source_node_id: edge.sourceNodeId, target_node_id: edge.targetNodeId };
}
