import type { Knex } from "knex";
import { parseJson } from "#sdk/json-parse";

/** SQLite takes at most 500 rows in one of knex's inserts. */
const ROWS_PER_STATEMENT = 500;

export function isSqlite(db: Knex): boolean {
  return db.client.dialect === "sqlite3";
}

export function* chunks<Item>(items: readonly Item[], size: number = ROWS_PER_STATEMENT): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export async function insertRows(db: Knex, table: string, rows: readonly object[]): Promise<void> {
  for (const chunk of chunks(rows)) await db(table).insert(chunk);
}

/**
 * For the rows of every write, where the query builder would take longer than the insert. Each has the
 * same columns as the first. `ending` is SQL, such as an ON CONFLICT clause.
 */
export async function insertQuickly(
  db: Knex,
  table: string,
  rows: readonly object[],
  ending = "",
): Promise<void> {
  const columns = Object.keys(rows[0] ?? {});
  for (const some of chunks(rows)) {
    const values = some.map(Object.values);
    // SQLite's driver takes longer to bind each value than SQLite does to read them all from JSON.
    const [source, bindings] = isSqlite(db)
      ? [
          `select ${columns.map((_, at) => `value ->> ${at}`)} from jsonb_each(?) where true`,
          [JSON.stringify(values)],
        ]
      : [`values ${some.map(() => `(${columns.map(() => "?")})`)}`, values.flat()];
    await db.raw(`insert into ${table} (${columns}) ${source} ${ending}`, bindings);
  }
}

/** A column holds users' text as a JSON string, because SQL text cannot be relied on to hold NUL. */
export function toColumn(text: string): string;
export function toColumn(text: string | undefined): string | null;
export function toColumn(text: string | undefined): string | null {
  return text === undefined ? null : JSON.stringify(text);
}

export function fromColumn(column: string): string {
  return parseJson(column);
}

/** An item's id, with the size of its text. */
export interface Sized {
  readonly id: string;
  readonly bytes: number;
}

/** What one read returns is decoded in one go on the event loop, and one row may hold a megabyte. */
const MAX_BYTES_PER_READ = 4 * 1024 * 1024;

/** The first items, as many as are read at once. It gives one at least, if there is one. */
export function firstThatFit<Item extends Sized>(items: readonly Item[]): Item[] {
  let total = 0;
  return items.filter(({ bytes }, index) => {
    total += bytes;
    return index === 0 || total <= MAX_BYTES_PER_READ;
  });
}
