import { create, fromJson, type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Memory, type MemoryRecord, MemoryRecordSchema, MemorySchema } from "#gen/memory";
import { chunks, groupBy, insertRows, toColumn } from "../../store/rows.js";
import { type Entry, type Slice, sliced, type View, visibleRows } from "./memory-table.js";
import { encodeRecord, fillDefaults } from "./records.js";

/**
 * All that one source has said of one relationship. A reader merges the parts whose sources it
 * trusts, and so sees what there would be had the others never written.
 */
interface Part {
  readonly id: string;
  readonly source: string;
  readonly interactions: number;
  readonly firstRevision: number;
  readonly createdAtMs: number;
  readonly updatedAtMs: number;
  /** The source's last value for each field, by its JSON name, and the revision that set it. */
  readonly fields: Readonly<Record<string, readonly [revision: number, value: JsonValue]>>;
}

/** Revisions count the changes to a relationship by all its sources. */
function lastRevision(parts: readonly Part[]): number {
  return parts.reduce((last, { fields }) => Math.max(last, fields.otherEntityId?.[0] ?? 0), 0);
}

/** The part after one more write by its source. */
function withChange(part: Part | undefined, change: Entry, revision: number): Part {
  const { relationship, ...common } = toJson(MemoryRecordSchema, change.record) as JsonObject;
  const fields = { ...part?.fields };
  for (const [name, value] of Object.entries({ ...common, ...(relationship as JsonObject) })) {
    fields[name] = [revision, value];
  }
  return {
    id: change.id,
    source: change.source,
    interactions: (part?.interactions ?? 0) + 1,
    firstRevision: part?.firstRevision ?? revision,
    createdAtMs: part?.createdAtMs ?? change.createdAtMs,
    updatedAtMs: change.createdAtMs,
    fields,
  };
}

/** Each field as it was last given. */
export function mergedRecord(parts: readonly Part[]): MemoryRecord {
  const oldestFirst = parts.flatMap(({ fields }) => Object.entries(fields)).sort(([, [a]], [, [b]]) => a - b);
  const latest = Object.fromEntries(oldestFirst.map(([name, [, value]]) => [name, value]));
  const { tags = null, context = null, derivedFrom = null, ...relationship } = latest;
  const record = fromJson(MemoryRecordSchema, { relationship, tags, context, derivedFrom });
  fillDefaults(record);
  return record;
}

function mergedMemory(parts: readonly Part[]): Memory {
  const byAge = parts.toSorted((a, b) => a.firstRevision - b.firstRevision);
  const [first] = byAge;
  return create(MemorySchema, {
    id: first?.id,
    source: first?.source,
    createdAt: first && timestampFromMs(first.createdAtMs),
    updatedAt: timestampFromMs(Math.max(...parts.map((part) => part.updatedAtMs))),
    record: mergedRecord(parts),
    interactionCount: parts.reduce((sum, part) => sum + part.interactions, 0),
    contributors: byAge.map((part) => part.source),
  });
}

const TABLE = "relationship_parts";

interface Row {
  id: string;
  source: string;
  entity: string;
  interactions: number;
  first_revision: number;
  created_at: number | string;
  updated_at: number | string;
  fields: string;
}

interface Merged {
  /** The id of the relationship that each change went to, by the change's own id. */
  readonly ids: ReadonlyMap<string, string>;
  readonly changedParts: readonly Part[];
}

/** Applies the changes in order. A new relationship takes the id of its first change. */
export async function mergeRelationships(
  db: Knex,
  stack: string,
  changes: readonly Entry[],
): Promise<Merged> {
  const changesByEntity = groupBy(changes, ({ record }) => entityColumn(record));
  const stored = await rowsByEntity(db, stack, [...changesByEntity.keys()]);
  const ids = new Map<string, string>();
  const history: object[] = [];
  const changed: { entity: string | null; part: Part }[] = [];

  for (const [entity, entityChanges] of changesByEntity) {
    const parts = (stored.get(entity) ?? []).map(toPart);
    const updated = new Map<string, Part>();
    let id = parts[0]?.id;
    let revision = lastRevision(parts);
    for (const change of entityChanges) {
      const { source, createdAtMs, record } = change;
      id ??= change.id;
      revision += 1;
      const before = updated.get(source) ?? parts.find((part) => part.source === source);
      updated.set(source, withChange(before, { ...change, id }, revision));
      ids.set(change.id, id);
      history.push({
        stack,
        memory_id: id,
        revision,
        source,
        created_at: createdAtMs,
        record: encodeRecord(record),
      });
    }
    for (const part of updated.values()) changed.push({ entity, part });
  }

  await insertRows(db, "memory_changes", history);
  for (const chunk of chunks(changed)) {
    await db(TABLE)
      .insert(chunk.map(({ entity, part }) => ({ stack, entity, ...toColumns(part) })))
      .onConflict(["stack", "id", "source"])
      .merge(["interactions", "updated_at", "fields"]);
  }
  return { ids, changedParts: changed.map(({ part }) => part) };
}

/** Newest first. The ids may be given as a query. */
export async function relationshipsById(
  db: Knex,
  view: View,
  ids: readonly string[] | Knex.QueryBuilder,
): Promise<Memory[]> {
  if (Array.isArray(ids) && ids.length === 0) return [];
  const rows: Row[] = await visibleRows(db, TABLE, view)
    .whereIn("id", ids as Knex.QueryBuilder)
    .orderBy("id", "desc");
  return [...groupBy(rows.map(toPart), (part) => part.id).values()].map(mergedMemory);
}

/** Merged from the parts of some sources only. */
export async function relationshipsAsToldBy(
  db: Knex,
  stack: string,
  ids: readonly string[],
  shows: (source: string) => boolean,
): Promise<Memory[]> {
  const rows: Row[] = await db(TABLE).where({ stack }).whereIn("id", ids);
  const parts = rows.filter(({ source }) => shows(source)).map(toPart);
  return [...groupBy(parts, (part) => part.id).values()].map(mergedMemory);
}

export function listRelationships(
  db: Knex,
  view: View,
  { entity, source }: { entity?: string | undefined; source?: string | undefined },
  slice: Slice,
): Promise<Memory[]> {
  const ids = visibleRows(db, TABLE, view).distinct("id");
  if (source !== undefined) ids.where({ source });
  if (entity !== undefined) {
    // As a subquery it uses the index of entities, which the order by id would otherwise displace.
    ids.where(
      "id",
      db(TABLE)
        .where({ stack: view.stack, entity: toColumn(entity) })
        .select("id")
        .limit(1),
    );
  }
  return relationshipsById(db, view, sliced(ids, slice));
}

async function rowsByEntity(
  db: Knex,
  stack: string,
  entities: (string | null)[],
): Promise<Map<string | null, Row[]>> {
  const found: Row[][] = [];
  for (const chunk of chunks(entities)) found.push(await db(TABLE).where({ stack }).whereIn("entity", chunk));
  return groupBy(found.flat(), (row) => row.entity);
}

export function entityColumn({ kind }: MemoryRecord): string | null {
  return toColumn(kind.case === "relationship" ? kind.value.otherEntityId : undefined);
}

function toColumns({ firstRevision, createdAtMs, updatedAtMs, fields, ...same }: Part): Omit<Row, "entity"> {
  return {
    ...same,
    first_revision: firstRevision,
    created_at: createdAtMs,
    updated_at: updatedAtMs,
    fields: JSON.stringify(fields),
  };
}

function toPart({ id, source, interactions, first_revision, created_at, updated_at, fields }: Row): Part {
  return {
    id,
    source,
    interactions,
    firstRevision: first_revision,
    createdAtMs: Number(created_at),
    updatedAtMs: Number(updated_at),
    fields: JSON.parse(fields),
  };
}
