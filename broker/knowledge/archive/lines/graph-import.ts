import type { Template } from "#gen/graph";
import { TenonError } from "#sdk/errors";
import { insertRows } from "../../../store/rows.js";
import type { PropertyChecks } from "../../graph/checks.js";
import { itemsById } from "../../graph/reading.js";
import { SYSTEM_TEMPLATES } from "../../graph/system-templates.js";
import {
  type EdgeRow,
  type ElementRow,
  type ItemRow,
  NODES,
  type Table,
  TEMPLATES,
} from "../../graph/tables.js";
import { badLine, type Numbered, type Target } from "../line-type.js";

/** A row as a line gives it. */
export type Loose<Row> = Omit<Row, "stack">;

/** An item can change, and the stack's own version stands. Only who made it and when tell it from another. */
export async function newLines<Row extends Loose<ItemRow>>(
  { db, stack }: Target,
  table: Table<ItemRow, unknown>,
  lines: readonly Numbered<Row>[],
): Promise<Numbered<Row>[]> {
  const identity = ({ source, created_at }: Loose<ItemRow>): string => `${source} ${created_at}`;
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

export async function requireFit(
  { db, stack }: Target,
  { noun }: Table<ItemRow, unknown>,
  lines: readonly Numbered<Loose<ElementRow>>[],
  checks: PropertyChecks,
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
      checks.require(noun, item.properties, templates.get(item.template_id));
    } catch (error) {
      throw error instanceof TenonError ? badLine(lineNumber, error.message) : error;
    }
  }
}

export async function requireEnds(
  { db, stack }: Target,
  lines: readonly Numbered<Loose<EdgeRow>>[],
): Promise<void> {
  const endsOf = ({ item }: Numbered<Loose<EdgeRow>>): string[] => [item.source_node_id, item.target_node_id];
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

export async function insert<Row>(
  { db, stack }: Target,
  table: Table<ItemRow, unknown>,
  lines: readonly Numbered<Row>[],
): Promise<(Row & { stack: string })[]> {
  const rows = lines.map(({ item }) => ({ ...item, stack }));
  await insertRows(db, table.name, rows);
  return rows;
}
