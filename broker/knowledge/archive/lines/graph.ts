import type { Knex } from "knex";
import { z } from "zod";
import { fromColumn, toColumn } from "../../../store/rows.js";
import { checkElementFields, checkTemplateFields, PropertyChecks } from "../../graph/checks.js";
import { indexNodes } from "../../graph/node-index.js";
import {
  EDGES,
  type EdgeRow,
  ELEMENT_TYPES,
  type ElementRow,
  type ItemRow,
  NODES,
  type Table,
  TEMPLATES,
  type TemplateRow,
} from "../../graph/tables.js";
import { type LineType, origin, originOf, pages } from "../line-type.js";
import { insert, type Loose, newLines, requireEnds, requireFit } from "./graph-import.js";

const item = z.strictObject({ ...origin, updatedAt: origin.createdAt });
const template = item.extend({
  name: z.string(),
  templateType: z.enum(ELEMENT_TYPES),
  description: z.string(),
  schemaJson: z.string().trim(),
});
const node = item.extend({
  label: z.string(),
  templateId: z.string().optional(),
  propertiesJson: z.string(),
});
const edge = node.extend({ sourceNodeId: origin.id, targetNodeId: origin.id });

export const templateLine: LineType<Loose<TemplateRow>> = {
  name: "graph_template",
  read: reader(TEMPLATES, (row) => ({
    name: fromColumn(row.name),
    templateType: row.type,
    description: fromColumn(row.description),
    schemaJson: row.schema,
  })),
  parse(fields) {
    const line = template.parse(fields);
    checkTemplateFields(line);
    return {
      ...itemRow(line),
      name: toColumn(line.name),
      type: line.templateType,
      description: toColumn(line.description),
      schema: line.schemaJson,
    };
  },
  importer: (target) => ({
    store: async (lines) =>
      (await insert(target, TEMPLATES, await newLines(target, TEMPLATES, lines))).length,
  }),
};

export const nodeLine: LineType<Loose<ElementRow>> = {
  name: "graph_node",
  read: reader(NODES, elementFields),
  parse: (fields) => elementRow(node.parse(fields)),
  importer(target) {
    const checks = new PropertyChecks();
    return {
      async store(lines) {
        const added = await newLines(target, NODES, lines);
        await requireFit(target, NODES, added, checks);
        await indexNodes(target.db, target.textIndex, target.stack, await insert(target, NODES, added));
        return added.length;
      },
    };
  },
};

export const edgeLine: LineType<Loose<EdgeRow>> = {
  name: "graph_edge",
  read: reader(EDGES, (row) => ({
    ...elementFields(row),
    sourceNodeId: row.source_node_id,
    targetNodeId: row.target_node_id,
  })),
  parse(fields) {
    const line = edge.parse(fields);
    return { ...elementRow(line), source_node_id: line.sourceNodeId, target_node_id: line.targetNodeId };
  },
  importer(target) {
    const checks = new PropertyChecks();
    return {
      async store(lines) {
        const added = await newLines(target, EDGES, lines);
        await requireFit(target, EDGES, added, checks);
        await requireEnds(target, added);
        return (await insert(target, EDGES, added)).length;
      },
    };
  },
};

function reader<Row extends ItemRow>(
  table: Table<Row, unknown>,
  ownFields: (row: Row) => object,
): LineType["read"] {
  return (db: Knex, stack: string) =>
    pages<Row>(db(table.name).where({ stack }), ["id"], (row) => ({
      ...originOf(row),
      updatedAt: new Date(Number(row.updated_at)).toISOString(),
      ...ownFields(row),
    }));
}

function elementFields({ label, template_id, properties }: ElementRow): object {
  return { label: fromColumn(label), templateId: template_id ?? undefined, propertiesJson: properties };
}

function itemRow({ id, source, createdAt, updatedAt }: z.infer<typeof item>): Loose<ItemRow> {
  return { id, source, created_at: createdAt, updated_at: updatedAt };
}

function elementRow(line: z.infer<typeof node>): Loose<ElementRow> {
  checkElementFields(line);
  return {
    ...itemRow(line),
    label: toColumn(line.label),
    template_id: line.templateId ?? null,
    properties: line.propertiesJson,
  };
}
