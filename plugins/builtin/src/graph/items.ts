import { type GraphEdge, type GraphNode, type RawJson, rawJson, type ToolContext } from "tenon-sdk";
import { membersOf, objectOf } from "../json-text.js";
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

/** As JSON text, so that the properties keep their numbers. */
export function nodeJson(node: GraphNode): string {
  return itemJson(node, {});
}

export function edgeJson(edge: GraphEdge): string {
  return itemJson(edge, { source_node_id: edge.sourceNodeId, target_node_id: edge.targetNodeId });
}

function itemJson(item: GraphNode, ends: object): string {
  const { id, label, templateId = null, source, createdAt, updatedAt } = item;
  const plain = {
    id,
    label,
    template_id: templateId,
    ...ends,
    source,
    created_at: createdAt,
    updated_at: updatedAt,
  };
  return objectOf([...membersOf(JSON.stringify(plain)), ["properties", item.propertiesJson || "{}"]]);
}
