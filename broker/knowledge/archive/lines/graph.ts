import type { Knex } from "knex";
import { z } from "zod";
import type { Template } from "#gen/graph";
import { TenonError } from "#sdk/errors";
import { fromColumn, insertRows, toColumn } from "../../../store/rows.js";
import {
  checkElementFields,
  checkProperties,
  checkTemplateFields,
  violationsFinder,
} from "../../graph/checks.js";
import { indexNodes } from "../../graph/corpus.js";
import { itemsById } from "../../graph/reading.js";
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
import { SYSTEM_TEMPLATES } from "../../graph/templates.js";
import {
  badLine,
  type ImportTarget,
  type LineType,
  type Numbered,
  origin,
  originOf,
  pages,
} from "./line-type.js";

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

export const templateLine: LineType<WithoutStack<TemplateRow>> = {
  name: "graph_template",
  read: reader(TEMPLATES, (row) => ({
    name: fromColumn(row.name),
    templateType: row.type,
    description: fromColumn(row.description),
    schemaJson: row.schema,
  })),
  async parse(fields, run) {
    const line = template.parse(fields);
    await checkTemplateFields(line, run);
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

export const nodeLine: LineType<WithoutStack<ElementRow>> = {
  name: "graph_node",
  read: reader(NODES, elementFields),
  parse: (fields) => elementRow(node.parse(fields)),
  importer: (target) => ({
    async store(lines) {
      const added = await newLines(target, NODES, lines);
      await checkTemplates(target, NODES, added);
      await indexNodes(target.db, target.textIndex, target.stack, await insert(target, NODES, added));
      return added.length;
    },
  }),
};

export const edgeLine: LineType<WithoutStack<EdgeRow>> = {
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
  importer: (target) => ({
    async store(lines) {
      const added = await newLines(target, EDGES, lines);
      await checkTemplates(target, EDGES, added);
      await requireEnds(target, added);
      return (await insert(target, EDGES, added)).length;
    },
  }),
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

function itemRow({ id, source, createdAt, updatedAt }: z.infer<typeof item>): WithoutStack<ItemRow> {
  return { id, source, created_at: createdAt, updated_at: updatedAt };
}

function elementRow(line: z.infer<typeof node>): WithoutStack<ElementRow> {
  checkElementFields(line);
  return {
    ...itemRow(line),
    label: toColumn(line.label),
    template_id: line.templateId ?? null,
    properties: line.propertiesJson,
  };
}

/** A line holds a row without its stack, which the import chooses. */
type WithoutStack<Row> = Omit<Row, "stack">;

/**
 * Returns the lines whose ids are new. Items can be edited, so two with one id conflict only if their source
 * or creation time differs. Otherwise the stack's version is kept.
 */
async function newLines<Row extends WithoutStack<ItemRow>>(
  { db, stack }: ImportTarget,
  table: Table<ItemRow, unknown>,
  lines: readonly Numbered<Row>[],
): Promise<Numbered<Row>[]> {
  const identity = ({ source, created_at }: WithoutStack<ItemRow>): string => `${source} ${created_at}`;
  const ids = lines.map(({ item }) => item.id);
  const rows = await db(table.name).where({ stack }).whereIn("id", ids).select("id", "source", "created_at");
  const known = new Map<string, string>(rows.map((row) => [row.id, identity(row)]));
  return lines.filter(({ lineNumber, item }) => {
    const there = known.get(item.id);
    if (there !== undefined && there !== identity(item)) {
      throw badLine(lineNumber, `a different ${table.noun} already has the id ${item.id}`);
    }
    known.set(item.id, identity(item));
    return there === undefined;
  });
}

async function checkTemplates(
  { db, stack, run }: ImportTarget,
  { noun }: Table<ItemRow, unknown>,
  lines: readonly Numbered<WithoutStack<ElementRow>>[],
): Promise<void> {
  const ids = [...new Set(lines.flatMap(({ item }) => item.template_id ?? []))];
  const stored = await itemsById(db, TEMPLATES, { stack, hiddenSources: [] }, ids);
  const templates = new Map<string | null, Template>(
    [...SYSTEM_TEMPLATES, ...stored].map((it) => [it.id, it]),
  );
  for (const { lineNumber, item } of lines) {
    if (item.template_id !== null && !templates.has(item.template_id)) {
      throw badLine(lineNumber, "its template is neither in the stack nor on an earlier line");
    }
    try {
      await checkProperties(noun, item.properties, templates.get(item.template_id), violationsFinder(run));
    } catch (error) {
      throw error instanceof TenonError ? badLine(lineNumber, error.message) : error;
    }
  }
}

async function requireEnds(
  { db, stack }: ImportTarget,
  lines: readonly Numbered<WithoutStack<EdgeRow>>[],
): Promise<void> {
  const endsOf = ({ item }: Numbered<WithoutStack<EdgeRow>>): string[] => [
    item.source_node_id,
    item.target_node_id,
  ];
  const known = new Set(
    await db(NODES.name).where({ stack }).whereIn("id", lines.flatMap(endsOf)).pluck("id"),
  );
  for (const line of lines) {
    const missing = endsOf(line).find((id) => !known.has(id));
    if (missing) {
      throw badLine(line.lineNumber, `the node ${missing} is neither in the stack nor on an earlier line`);
    }
  }
}

async function insert<Row>(
  { db, stack }: ImportTarget,
  table: Table<ItemRow, unknown>,
  lines: readonly Numbered<Row>[],
): Promise<(Row & { stack: string })[]> {
  const rows = lines.map(({ item }) => ({ ...item, stack }));
  await insertRows(db, table.name, rows);
  return rows;
}
