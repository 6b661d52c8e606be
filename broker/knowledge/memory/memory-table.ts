import { create } from "@bufbuild/protobuf";
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Memory, type MemoryRecord, MemorySchema } from "#gen/memory";
import { insertRows, type Sized, toColumn } from "../../store/rows.js";
import { decodeRecord, encodeRecord, importanceOf } from "./records.js";

/** A checked record that is about to be stored. */
export interface NewMemory {
  readonly id: string;
  readonly source: string;
  readonly createdAtMs: number;
  readonly record: MemoryRecord;
}

/** What a read may see. */
export interface View {
  readonly stack: string;
  readonly hiddenSources: readonly string[];
}

/** The next rows of a listing that runs from the newest to the oldest. */
export interface Slice {
  readonly beforeId: string | undefined;
  readonly limit: number;
}

interface Row {
  id: string;
  source: string;
  created_at: number | string;
  record: string;
}

export function visibleRows(db: Knex, table: string, { stack, hiddenSources }: View): Knex.QueryBuilder {
  return db(table).where({ stack }).whereNotIn("source", hiddenSources);
}

export function sliced(rows: Knex.QueryBuilder, { beforeId, limit }: Slice): Knex.QueryBuilder {
  if (beforeId !== undefined) rows.where("id", "<", beforeId);
  return rows.orderBy("id", "desc").limit(limit);
}

export async function insertMemories(db: Knex, stack: string, entries: readonly NewMemory[]): Promise<void> {
  const rows = entries.map(({ id, source, createdAtMs, record }) => ({
    stack,
    id,
    kind: record.kind.case,
    source,
    created_at: createdAtMs,
    context: toColumn(record.context),
    thread: toColumn(record.thread),
    occurred_at: record.occurredAt ? timestampMs(record.occurredAt) : null,
    status: record.kind.case === "goal" ? record.kind.value.status : null,
    importance: importanceOf(record) ?? null,
    record: encodeRecord(record),
  }));
  await insertRows(db, "memories", rows);
}

export async function memoriesById(db: Knex, view: View, ids: readonly string[]): Promise<Memory[]> {
  if (ids.length === 0) return [];
  return (await visibleRows(db, "memories", view).whereIn("id", ids)).map(toMemory);
}

export async function listGoals(
  db: Knex,
  view: View,
  { status, context }: { status?: string | undefined; context?: string | undefined },
  slice: Slice,
): Promise<Sized[]> {
  // Only goals have a status, and naming one column alone leads to the right index.
  const rows = visibleRows(db, "memories", view).where(status === undefined ? { kind: "goal" } : { status });
  if (context !== undefined) rows.where({ context: toColumn(context) });
  return sliced(rows, slice).select("id", db.raw("octet_length(record) as bytes"));
}

export interface MemoryFilter {
  /** Empty means all. */
  readonly recordTypes: readonly string[];
  readonly source?: string | undefined;
  readonly context?: string | undefined;
  readonly tag?: string | undefined;
}

/** This may return more than the filter asks for, because a tag is matched as text anywhere in the record. */
export async function listMemories(
  db: Knex,
  view: View,
  { recordTypes, source, context, tag }: MemoryFilter,
  slice: Slice & { readonly afterId: string | undefined },
): Promise<Sized[]> {
  const rows = visibleRows(db, "memories", view);
  if (recordTypes.length > 0) rows.whereIn("kind", recordTypes);
  if (source !== undefined) rows.where({ source });
  if (context !== undefined) rows.where({ context: toColumn(context) });
  if (tag !== undefined) {
    rows.whereRaw("record like ? escape '!'", [`%${JSON.stringify(tag).replace(/[!%_]/g, "!$&")}%`]);
  }
  if (slice.afterId !== undefined) rows.where("id", ">", slice.afterId);
  return sliced(rows, slice).select("id", db.raw("octet_length(record) as bytes"));
}

function toMemory({ id, source, created_at, record }: Row): Memory {
  const createdAt = timestampFromMs(Number(created_at));
  return create(MemorySchema, { id, source, createdAt, record: decodeRecord(record) });
}
