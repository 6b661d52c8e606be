import type { Knex } from "knex";
import { chunks } from "./rows.js";

/** A table whose rows form many histories, with the columns `stack`, `created_at`, `bytes` and `dropped_until`. */
export interface HistoryTable {
  readonly name: string;
  /** The columns that tell a stack's histories apart. Each source has its own, so none can push out another's. */
  readonly key: readonly string[];
  /** The column that numbers a history's rows in the order of writing. */
  readonly position: string;
}

/** The values of a table's `key`. */
export type HistoryKey = Readonly<Record<string, string>>;

/** What a row takes besides its text, with its indexes. It makes a limit in bytes one in count as well. */
const ROW_BYTES = 256;
/** A history is cut to this share of its limit, so that it need not be cut again at the next write. */
const KEPT_SHARE = 0.75;

export function historyBytes(...texts: (string | null)[]): number {
  return texts.reduce((sum: number, text) => sum + Buffer.byteLength(text ?? ""), ROW_BYTES);
}

interface Trim {
  readonly stack: string;
  /** The histories that have grown. */
  readonly keys: readonly HistoryKey[];
  readonly maxBytes: number;
  /** The positions that have to stay, besides the last. */
  needed?(key: HistoryKey): readonly number[];
}

/** Drops the oldest rows of each history that is past the limit. */
export async function trimHistories(db: Knex, table: HistoryTable, trim: Trim): Promise<void> {
  const { stack, keys, maxBytes, needed } = trim;
  const grown = new Set(keys.map((key) => idOf(table, key)));
  for (const some of chunks(keys)) {
    const tooLarge: HistoryKey[] = await among(db, table, stack, some)
      .select(table.key)
      .havingRaw("sum(bytes) > ?", [maxBytes]);
    for (const key of tooLarge) {
      if (!grown.has(idOf(table, key))) continue;
      const rows = db(table.name).where({ stack, ...key });
      await dropOldest(rows, table.position, maxBytes * KEPT_SHARE, new Set(needed?.(key)));
    }
  }
}

/**
 * Gives a test of whether a row of that time is from the part of its history that was dropped. An import has
 * to skip such a row, or an old export would put outdated values over the current ones.
 */
export async function droppedTest(
  db: Knex,
  table: HistoryTable,
  stack: string,
  keys: readonly HistoryKey[],
): Promise<(key: HistoryKey, createdAtMs: number) => boolean> {
  const cuts = new Map<string, number>();
  for (const some of chunks(keys)) {
    const rows = await among(db, table, stack, some)
      .whereNotNull("dropped_until")
      .select(table.key)
      .max({ until: "dropped_until" });
    for (const row of rows) cuts.set(idOf(table, row), Number(row.until));
  }
  return (key, createdAtMs) => createdAtMs <= (cuts.get(idOf(table, key)) ?? -Infinity);
}

/** Groups the rows that count by history. It may take in more histories than those of the keys. */
function among(db: Knex, table: HistoryTable, stack: string, keys: readonly HistoryKey[]): Knex.QueryBuilder {
  const rows = db(table.name).where({ stack }).whereNotNull("bytes");
  for (const column of table.key) rows.whereIn(column, [...new Set(keys.map((key) => key[column] ?? ""))]);
  return rows.groupBy([...table.key]);
}

function idOf(table: HistoryTable, key: HistoryKey): string {
  return JSON.stringify(table.key.map((column) => key[column]));
}

async function dropOldest(
  history: Knex.QueryBuilder,
  position: string,
  keptBytes: number,
  needed: ReadonlySet<number>,
): Promise<void> {
  const [last, ...older]: { at: number; bytes: number; created_at: number; dropped_until: number | null }[] =
    await history
      .clone()
      .whereNotNull("bytes")
      .orderBy(position, "desc")
      .select({ at: position }, "bytes", "created_at", "dropped_until");
  if (!last) return;
  const dropped: number[] = [];
  let bytes = last.bytes;
  let until = 0;
  for (const row of older) {
    bytes += row.bytes;
    if (bytes <= keptBytes || needed.has(row.at)) continue;
    dropped.push(row.at);
    until = Math.max(until, row.created_at, row.dropped_until ?? 0);
  }
  if (dropped.length === 0) return;
  for (const some of chunks(dropped)) await history.clone().whereIn(position, some).delete();
  await history.clone().where(position, last.at).update({ dropped_until: until });
}
