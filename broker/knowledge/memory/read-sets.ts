// The table "read_sets": the items that writers had been given, which `memory why` shows.
import type { Knex } from "knex";
import type { ReadItem } from "../../policy/access/read-set.js";
import { shortHash } from "../../store/lineage/digest.js";
import { MEMORY_TABLES } from "../../store/lineage/lineage.js";
import { chunks, insertQuickly } from "../../store/rows.js";

const TABLE = "read_sets";

export interface ReadItems {
  readonly items: readonly ReadItem[];
  /** The writer had read more than these. */
  readonly partial: boolean;
}

export interface StoredReads {
  readonly id: string;
  /** ReadItems. */
  readonly json: string;
}

export function toStoredReads({ items, partial }: ReadItems): StoredReads {
  const json = JSON.stringify({
    items: items.map(({ kind, id, source }) => ({ kind, id, source })),
    partial,
  });
  return { id: shortHash(json), json };
}

export async function saveReadSets(db: Knex, stack: string, all: readonly StoredReads[]): Promise<void> {
  const rows = new Map(all.map(({ id, json }) => [id, { stack, id, reads: json }]));
  await insertQuickly(db, TABLE, [...rows.values()], "on conflict do nothing");
}

export async function readSetsById(db: Knex, stack: string, ids: string[]): Promise<Map<string, ReadItems>> {
  const rows: { id: string; reads: string }[] = await db(TABLE).where({ stack }).whereIn("id", ids);
  return new Map(rows.map(({ id, reads }) => [id, JSON.parse(reads)]));
}

/** Deletes those of these read sets that no memory refers to any more. */
export async function dropUnusedReadSets(db: Knex, stack: string, ids: readonly string[]): Promise<void> {
  for (const some of chunks([...new Set(ids)])) {
    const unused = db(TABLE).where({ stack }).whereIn("id", some);
    for (const table of MEMORY_TABLES)
      unused.whereNotExists(db(table).where({ stack, read_set: db.ref(`${TABLE}.id`) }));
    await unused.delete();
  }
}
