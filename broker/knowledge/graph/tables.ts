import { create } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Edge, EdgeSchema, type Node, NodeSchema, type Template, TemplateSchema } from "#gen/graph";
import { fromColumn } from "../../store/rows.js";

/** What a read may see: a stack's graph, without what the hidden sources wrote. */
export interface View {
  readonly stack: string;
  readonly hiddenSources: readonly string[];
}

export interface ItemRow {
  stack: string;
  id: string;
  source: string;
  created_at: number | string;
  updated_at: number | string;
}

/** A node, or what an edge has in common with one. */
export interface ElementRow extends ItemRow {
  label: string;
  template_id: string | null;
  /** The JSON text is kept as it was written, so that its numbers stay exact. */
  properties: string;
}

export interface EdgeRow extends ElementRow {
  source_node_id: string;
  target_node_id: string;
}

export const ELEMENT_TYPES = ["node", "edge"] as const;
export type ElementType = (typeof ELEMENT_TYPES)[number];

export interface TemplateRow extends ItemRow {
  name: string;
  type: ElementType;
  description: string;
  schema: string;
}

export interface Table<Row extends ItemRow, Item> {
  readonly noun: ElementType | "template";
  readonly name: string;
  /** The columns that name nodes. A row is hidden along with any of them. */
  readonly ends: readonly string[];
  /** The column that may be large. */
  readonly large: string;
  toItem(row: Row): Item;
}

export const NODES: Table<ElementRow, Node> = {
  noun: "node",
  name: "graph_nodes",
  large: "properties",
  ends: [],
  toItem: (row) => create(NodeSchema, elementFields(row)),
};

export const EDGES: Table<EdgeRow, Edge> = {
  noun: "edge",
  name: "graph_edges",
  large: "properties",
  ends: ["source_node_id", "target_node_id"],
  toItem: (row) =>
    create(EdgeSchema, {
      ...elementFields(row),
      sourceNodeId: row.source_node_id,
      targetNodeId: row.target_node_id,
    }),
};

export const TEMPLATES: Table<TemplateRow, Template> = {
  noun: "template",
  name: "graph_templates",
  large: "schema",
  ends: [],
  toItem: (row) =>
    create(TemplateSchema, {
      ...itemFields(row),
      name: fromColumn(row.name),
      type: row.type,
      description: fromColumn(row.description),
      schemaJson: row.schema,
    }),
};

/** The rows that a view shows. Every read starts here, so that none can miss the trust rule. */
export function visible(
  db: Knex,
  { name, ends }: Pick<Table<ItemRow, unknown>, "name" | "ends">,
  { stack, hiddenSources }: View,
): Knex.QueryBuilder {
  const rows = db(name).where({ stack });
  if (hiddenSources.length === 0) return rows;
  for (const end of ends) {
    rows.whereNotExists(
      db({ node: NODES.name })
        .where({ "node.stack": stack, "node.id": db.ref(`${name}.${end}`) })
        .whereIn("node.source", hiddenSources),
    );
  }
  return rows.whereNotIn("source", hiddenSources);
}

type ItemFields = { id: string; source: string; createdAt: Timestamp; updatedAt: Timestamp };

function itemFields({ id, source, created_at, updated_at }: ItemRow): ItemFields {
  return {
    id,
    source,
    createdAt: timestampFromMs(Number(created_at)),
    updatedAt: timestampFromMs(Number(updated_at)),
  };
}

function elementFields(row: ElementRow): ItemFields & Pick<Node, "label" | "templateId" | "propertiesJson"> {
  return {
    ...itemFields(row),
    label: fromColumn(row.label),
    templateId: row.template_id ?? undefined,
    propertiesJson: row.properties,
  };
}
