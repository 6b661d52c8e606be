import { create } from "@bufbuild/protobuf";
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Memory, type MemoryRecord, MemorySchema } from "#gen/memory";
import type { Reads } from "../../policy/access/read-set.js";
import type { Occurrence } from "../../store/document-filter.js";
import {
  dependsOn,
  isDisputed,
  isSuperseded,
  restsOn,
  type Settlement,
  type SourceTrust,
} from "../../store/lineage/conditions.js";
import { digestOf } from "../../store/lineage/digest.js";
import { type Authorship, type AuthorshipRow, toAuthorship } from "../../store/lineage/inheritance.js";
import {
  dependencies,
  type Lineage,
  lineageColumn,
  lineageId,
  type MemoryTable,
} from "../../store/lineage/lineage.js";
import { groupBy, insertQuickly, type Sized, toColumn } from "../../store/rows.js";
import { type Correction, correctionsOf } from "./corrections.js";
import type { StoredReads } from "./read-sets.js";
import { decodeRecord, encodeRecord, importanceOf } from "./records.js";

/** A checked record that is about to be stored. */
export interface NewMemory {
  readonly id: string;
  readonly source: string;
  readonly createdAtMs: number;
  readonly record: MemoryRecord;
  readonly lineage?: Lineage | undefined;
  readonly reads?: StoredReads | undefined;
  /** By the old memory's id, where `supersedes` does not say it all: copies of those, and what has been settled. */
  readonly corrections?: Readonly<Record<string, Settlement>> | undefined;
}

/** A memory, with what the broker keeps to itself. */
export interface StoredMemory {
  readonly id: string;
  readonly memory: Memory;
  readonly authors: readonly Authorship[];
  /** Its digest, if the stack has another memory with the same. */
  readonly sharedDigest?: string | undefined;
}

/** What a read may see. */
export interface View {
  readonly stack: string;
  /** What they wrote is left out, and what rests on it. The operator may ask for fewer than are distrusted. */
  readonly hiddenSources: readonly string[];
  readonly trust: SourceTrust;
  /** Leaves out what is suspect too. */
  readonly withoutSuspect?: boolean;
}

export function viewOf(
  stack: string,
  trust: SourceTrust,
  hiddenSources: readonly string[] = trust.distrusted,
): View {
  return { stack, hiddenSources, trust };
}

export const MEMORY_KEY = { stack: "memories.stack", id: "memories.id" };

/** The next rows of a listing that runs from the newest to the oldest. */
export interface Slice {
  readonly beforeId: string | undefined;
  readonly limit: number;
}

interface Row extends AuthorshipRow {
  record: string;
  digest: string;
  has_copies: boolean | number;
  is_corrected: boolean | number;
}

export function visibleRows(db: Knex, table: MemoryTable, view: View): Knex.QueryBuilder {
  const rows = db(table).where({ stack: view.stack }).whereNotIn("source", view.hiddenSources);
  return rows.whereRaw("not ?", [isHiddenByLineage(db, table, view)]);
}

export function isHiddenByLineage(db: Knex, table: MemoryTable, view: View): Knex.Raw {
  return (view.withoutSuspect ? dependsOn : restsOn)(db, `${table}.lineage`, view.hiddenSources);
}

/** Those that are neither hidden nor superseded. */
export function currentRows(db: Knex, view: View): Knex.QueryBuilder {
  return visibleRows(db, "memories", view).whereRaw("not ?", [isSuperseded(db, MEMORY_KEY, view.trust)]);
}

export function occurringIn(
  rows: Knex.QueryBuilder,
  { thread, sinceMs, beforeMs }: Occurrence,
): Knex.QueryBuilder {
  if (thread !== undefined) rows.where({ thread: toColumn(thread) });
  if (sinceMs !== undefined) rows.whereRaw("coalesce(occurred_at, created_at) >= ?", [sinceMs]);
  if (beforeMs !== undefined) rows.whereRaw("coalesce(occurred_at, created_at) < ?", [beforeMs]);
  return rows;
}

export function sliced(rows: Knex.QueryBuilder, { beforeId, limit }: Slice): Knex.QueryBuilder {
  if (beforeId !== undefined) rows.where("id", "<", beforeId);
  return rows.orderBy("id", "desc").limit(limit);
}

export async function insertMemories(db: Knex, stack: string, entries: readonly NewMemory[]): Promise<void> {
  const rows = entries.map(({ id, source, createdAtMs, record, lineage, reads }) => ({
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
    lineage: lineageId(lineage),
    read_set: reads?.id ?? null,
    ...recordColumns(record),
  }));
  await insertQuickly(db, "memories", rows);
}

export function recordColumns(record: MemoryRecord): { record: string; digest: string } {
  const json = encodeRecord(record);
  return { record: json, digest: digestOf(json) };
}

/** Few memories have either, and asking here spares the others two queries. */
const HINTS = `
  exists (select 1 from memories as twin
    where twin.stack = memories.stack and twin.digest = memories.digest and twin.id <> memories.id) as has_copies,
  exists (select 1 from corrections
    where corrections.stack = memories.stack and old_id = memories.id) as is_corrected`;

export async function memoriesById(db: Knex, view: View, ids: readonly string[]): Promise<StoredMemory[]> {
  if (ids.length === 0) return [];
  const rows: Row[] = await visibleRows(db, "memories", view)
    .whereIn("id", ids)
    .select(
      "id",
      "source",
      "created_at",
      "record",
      "digest",
      "read_set",
      lineageColumn(db, "memories"),
      db.raw(HINTS),
    );
  const corrected = rows.filter((row) => row.is_corrected).map(({ id }) => id);
  const corrections = groupBy(await correctionsOf(db, view, corrected), (it) => it.old_id);
  return rows.map((row) => toStored(row, corrections.get(row.id) ?? [], view));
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

export interface MemoryFilter extends Occurrence {
  /** Empty means all. */
  readonly recordTypes: readonly string[];
  readonly source?: string | undefined;
  readonly context?: string | undefined;
  readonly tag?: string | undefined;
  readonly suspect?: boolean;
  readonly disputed?: boolean;
}

/** This may return more than the filter asks for, because a tag is matched as text anywhere in the record. */
export async function listMemories(
  db: Knex,
  view: View,
  filter: MemoryFilter,
  slice: Slice & { readonly afterId: string | undefined },
): Promise<Sized[]> {
  const { recordTypes, source, context, tag, suspect, disputed } = filter;
  const rows = occurringIn(visibleRows(db, "memories", view), filter);
  if (suspect) rows.whereRaw("?", [dependsOn(db, "memories.lineage", view.trust.distrusted)]);
  if (disputed) rows.whereRaw("?", [isDisputed(db, MEMORY_KEY, view.trust)]);
  if (recordTypes.length > 0) rows.whereIn("kind", recordTypes);
  if (source !== undefined) rows.where({ source });
  if (context !== undefined) rows.where({ context: toColumn(context) });
  if (tag !== undefined) {
    rows.whereRaw("record like ? escape '!'", [`%${JSON.stringify(tag).replace(/[!%_]/g, "!$&")}%`]);
  }
  if (slice.afterId !== undefined) rows.where("id", ">", slice.afterId);
  return sliced(rows, slice).select("id", db.raw("octet_length(record) as bytes"));
}

function toStored(row: Row, corrections: readonly Correction[], { trust }: View): StoredMemory {
  const { id, source, created_at, record } = row;
  const authors = [toAuthorship("memories", row)];
  const correctors = (inEffect: boolean): string[] =>
    corrections.filter((it) => Boolean(it.takes_effect) === inEffect).map((it) => it.new_id);
  const memory = create(MemorySchema, {
    ...{ id, source, createdAt: timestampFromMs(Number(created_at)), record: decodeRecord(record) },
    supersededBy: correctors(true),
    disputedBy: correctors(false),
    suspect: isSuspect(authors, trust),
  });
  return { id, memory, authors, sharedDigest: row.has_copies ? row.digest : undefined };
}

export function isSuspect(authors: readonly Authorship[], { distrusted }: SourceTrust): boolean {
  return authors.some(({ lineage }) => dependencies(lineage).some((source) => distrusted.includes(source)));
}

/** What one who is given the memories has read. */
export function readsIn(memories: readonly StoredMemory[]): Reads {
  return {
    sources: memories.flatMap(({ authors }) =>
      authors.flatMap((it) => [it.source, ...dependencies(it.lineage)]),
    ),
    items: memories.map(({ id, memory: { source } }) => ({ kind: "memory", id, source })),
  };
}
