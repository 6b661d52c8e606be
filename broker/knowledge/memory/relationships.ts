import { create, fromJson, type JsonObject, type JsonValue, toJson } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Memory, type MemoryRecord, MemoryRecordSchema, MemorySchema } from "#gen/memory";
import { parseJson } from "#sdk/json-parse";
import { type HistoryTable, historyBytes, trimHistories } from "../../store/history.js";
import { type AuthorshipRow, toAuthorship } from "../../store/lineage/inheritance.js";
import { lineageColumn } from "../../store/lineage/lineage.js";
import { chunks, groupBy, insertRows, type Sized, toColumn } from "../../store/rows.js";
import {
  isSuspect,
  type NewMemory,
  type Slice,
  type StoredMemory,
  sliced,
  type View,
  visibleRows,
} from "./memory-table.js";
import { encodeRecord, fillDefaults } from "./records.js";

/**
 * All that one source has written about one relationship: a row of `relationship_parts`. A reader merges the
 * contributions of the sources that it trusts, and so sees the relationship as if the others had never
 * written.
 */
interface Contribution {
  readonly id: string;
  readonly source: string;
  readonly interactions: number;
  readonly firstRevision: number;
  readonly createdAtMs: number;
  readonly updatedAtMs: number;
  /** The source's last value for each field, by its JSON name, and the revision that set it. */
  readonly fields: Readonly<Record<string, readonly [revision: number, value: JsonValue]>>;
}

const TABLE = "relationship_parts";

export const CHANGES: HistoryTable = {
  name: "memory_changes",
  key: ["memory_id", "source"],
  position: "revision",
};

interface Row extends AuthorshipRow {
  entity: string;
  interactions: number;
  first_revision: number;
  updated_at: number | string;
  fields: string;
}

interface Merged {
  /** The id of the relationship that each change went to, by the change's own id. */
  readonly ids: ReadonlyMap<string, string>;
  readonly changedContributions: readonly Contribution[];
}

/** Revisions count the changes to a relationship by all its sources. */
function lastRevision(contributions: readonly Contribution[]): number {
  return contributions.reduce((last, { fields }) => Math.max(last, fields.otherEntityId?.[0] ?? 0), 0);
}

/** Returns the contribution after one more write by its source. */
function withChange(
  contribution: Contribution | undefined,
  change: NewMemory,
  revision: number,
): Contribution {
  const { relationship, ...common } = toJson(MemoryRecordSchema, change.record) as JsonObject;
  const fields = { ...contribution?.fields };
  for (const [name, value] of Object.entries({ ...common, ...(relationship as JsonObject) })) {
    fields[name] = [revision, value];
  }
  return {
    id: change.id,
    source: change.source,
    interactions: (contribution?.interactions ?? 0) + 1,
    firstRevision: contribution?.firstRevision ?? revision,
    createdAtMs: contribution?.createdAtMs ?? change.createdAtMs,
    updatedAtMs: change.createdAtMs,
    fields,
  };
}

/** Each field takes the value that was written last. */
export function mergedRecord(contributions: readonly Contribution[]): MemoryRecord {
  const oldestFirst = contributions
    .flatMap(({ fields }) => Object.entries(fields))
    .sort(([, [a]], [, [b]]) => a - b);
  const latest = Object.fromEntries(oldestFirst.map(([name, [, value]]) => [name, value]));
  const {
    tags = null,
    context = null,
    derivedFrom = null,
    thread = null,
    occurredAt = null,
    ...relationship
  } = latest;
  const record = fromJson(MemoryRecordSchema, {
    relationship,
    tags,
    context,
    derivedFrom,
    thread,
    occurredAt,
  });
  fillDefaults(record);
  return record;
}

function mergedMemory(contributions: readonly Contribution[]): Memory {
  const byAge = contributions.toSorted((a, b) => a.firstRevision - b.firstRevision);
  const [first] = byAge;
  return create(MemorySchema, {
    id: first?.id,
    source: first?.source,
    createdAt: first && timestampFromMs(first.createdAtMs),
    updatedAt: timestampFromMs(Math.max(...contributions.map((contribution) => contribution.updatedAtMs))),
    record: mergedRecord(contributions),
    interactionCount: contributions.reduce((sum, contribution) => sum + contribution.interactions, 0),
    contributors: byAge.map((contribution) => contribution.source),
  });
}

/**
 * Applies the changes in order. A new relationship takes the id of its first change. Without
 * `maxHistoryBytes`, as in an import, the changes are kept for good.
 */
export async function mergeRelationships(
  db: Knex,
  stack: string,
  changes: readonly NewMemory[],
  maxHistoryBytes?: number,
): Promise<Merged> {
  const changesByEntity = groupBy(changes, ({ record }) => entityColumn(record));
  const stored = await rowsByEntity(db, stack, [...changesByEntity.keys()]);
  const ids = new Map<string, string>();
  const history: object[] = [];
  const changed: { entity: string | null; contribution: Contribution }[] = [];

  for (const [entity, entityChanges] of changesByEntity) {
    const contributions = (stored.get(entity) ?? []).map(toContribution);
    const updated = new Map<string, Contribution>();
    let id = contributions[0]?.id;
    let revision = lastRevision(contributions);
    for (const change of entityChanges) {
      const { source, createdAtMs, record } = change;
      id ??= change.id;
      revision += 1;
      const before =
        updated.get(source) ?? contributions.find((contribution) => contribution.source === source);
      updated.set(source, withChange(before, { ...change, id }, revision));
      ids.set(change.id, id);
      const encoded = encodeRecord(record);
      history.push({
        stack,
        memory_id: id,
        revision,
        source,
        created_at: createdAtMs,
        record: encoded,
        bytes: maxHistoryBytes === undefined ? null : historyBytes(encoded),
      });
    }
    for (const contribution of updated.values()) changed.push({ entity, contribution });
  }

  await insertRows(db, CHANGES.name, history);
  for (const chunk of chunks(changed)) {
    await db(TABLE)
      .insert(chunk.map(({ entity, contribution }) => ({ stack, entity, ...toColumns(contribution) })))
      .onConflict(["stack", "id", "source"])
      .merge(["interactions", "updated_at", "fields"]);
  }
  const changedContributions = changed.map(({ contribution }) => contribution);
  if (maxHistoryBytes !== undefined) await trimChanges(db, stack, changedContributions, maxHistoryBytes);
  return { ids, changedContributions };
}

/** A source's first change stays, and its last to each field, since an import rebuilds the whole from them. */
function trimChanges(
  db: Knex,
  stack: string,
  contributions: readonly Contribution[],
  maxBytes: number,
): Promise<void> {
  return trimHistories(db, CHANGES, {
    stack,
    maxBytes,
    keys: contributions.map(({ id, source }) => ({ memory_id: id, source })),
    needed: (key) =>
      contributions
        .filter(({ id, source }) => id === key.memory_id && source === key.source)
        .flatMap(({ firstRevision, fields }) => [
          firstRevision,
          ...Object.values(fields).map(([revision]) => revision),
        ]),
  });
}

/** Returns the newest first. It merges only the visible contributions of the sources that `shows` accepts. */
export async function relationshipsById(
  db: Knex,
  view: View,
  ids: readonly string[],
  shows: (source: string) => boolean = () => true,
): Promise<StoredMemory[]> {
  if (ids.length === 0) return [];
  const rows: Row[] = await visibleRows(db, TABLE, view)
    .whereIn("id", ids)
    .select("*", lineageColumn(db, TABLE))
    .orderBy("id", "desc");
  const shown = rows.filter(({ source }) => shows(source));
  return Array.from(
    groupBy(shown, ({ id }) => id),
    ([id, parts]) => {
      const authors = parts.map((part) => toAuthorship(TABLE, part));
      const memory = mergedMemory(parts.map(toContribution));
      memory.suspect = isSuspect(authors, view.trust);
      return { id, memory, authors };
    },
  );
}

export function listRelationships(
  db: Knex,
  view: View,
  { entity, source }: { entity?: string | undefined; source?: string | undefined },
  slice: Slice,
): Promise<Sized[]> {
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
  return visibleRows(db, TABLE, view)
    .whereIn("id", sliced(ids, slice))
    .groupBy("id")
    .orderBy("id", "desc")
    .select("id", db.raw("sum(octet_length(fields)) as bytes"));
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

function toColumns({
  firstRevision,
  createdAtMs,
  updatedAtMs,
  fields,
  ...same
}: Contribution): Omit<Row, "entity"> {
  return {
    ...same,
    first_revision: firstRevision,
    created_at: createdAtMs,
    updated_at: updatedAtMs,
    fields: JSON.stringify(fields),
  };
}

function toContribution({
  id,
  source,
  interactions,
  first_revision,
  created_at,
  updated_at,
  fields,
}: Row): Contribution {
  return {
    id,
    source,
    interactions,
    firstRevision: first_revision,
    createdAtMs: Number(created_at),
    updatedAtMs: Number(updated_at),
    fields: parseJson(fields),
  };
}
