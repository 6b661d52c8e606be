import type { Knex } from "knex";
import { groupBy, insertRows } from "../rows.js";
import { openSqlite } from "../sqlite/engine.js";
import { putTerms } from "../sqlite/fts5-index.js";
import { toBlob } from "../sqlite/vec-index.js";
import { type Row, SqliteSource } from "./source.js";

const MAX_BATCH_ROWS = 500;
const BATCH_BYTES = 1024 * 1024;

/** A lexeme is a collection's number and a term, with a position for each time that the term occurs. */
const DOCUMENT_TERMS = `
  select id, stack, corpus, coalesce((
    select string_agg(repeat(split_part(lexeme, ' ', 2) || ' ', cardinality(positions)), '')
    from search_terms, unnest(terms) where document_id = search_documents.id), '') as terms
  from search_documents order by id`;

/** Copies a snapshot of a PostgreSQL database into a new SQLite file. */
export async function copyToSqlite(source: Knex, file: string, signal: AbortSignal): Promise<void> {
  const engine = await openSqlite(file, 0);
  const schema = new SqliteSource(file);
  try {
    // The brokers that are running are no part of what is stored.
    const tables = (await schema.tables().finally(() => schema.close())).filter((name) => name !== "brokers");
    await engine.transact(async (db) => {
      await db.raw("pragma defer_foreign_keys = on");
      // What triggers keep, such as memory_counts, is copied like any table.
      const triggers: { name: string; sql: string }[] = await db("sqlite_schema").where({ type: "trigger" });
      for (const { name } of triggers) await db.raw("drop trigger ??", [name]);
      for (const table of tables.toReversed()) await db(table).delete();
      for (const table of tables) await copyTable(source, db, table, signal);
      for (const { sql } of triggers) await db.raw(sql);
      for await (const batch of batches<{ id: number; stack: string; corpus: string; terms: string }>(
        source,
        DOCUMENT_TERMS,
        signal,
      )) {
        for (const [first, ...rest] of groupBy(batch, ({ stack, corpus }) => `${stack} ${corpus}`).values())
          if (first) await putTerms(db, first, [first, ...rest]);
      }
    });
  } finally {
    await engine.close();
  }
}

async function copyTable(source: Knex, db: Knex, table: string, signal: AbortSignal): Promise<void> {
  const columns: { name: string; pk: number }[] = await db.raw(
    "select name, pk from pragma_table_info(?) order by pk",
    [table],
  );
  const keys = columns.filter(({ pk }) => pk > 0).map(({ name }) => name);
  const query = source(table)
    .select(columns.map(({ name }) => name))
    .orderBy(keys);
  for await (const rows of batches<Row>(source, query.toString(), signal)) {
    for (const row of rows)
      for (const { name } of columns) if (Array.isArray(row[name])) row[name] = toBlob(row[name]);
    await insertRows(db, table, rows);
  }
  if (keys.length !== 1) return;
  // A number that was given is never given again, even if its row is gone.
  const { rows } = await source.raw("select pg_sequence_last_value(pg_get_serial_sequence(?, ?)) as last", [
    table,
    ...keys,
  ]);
  if (rows[0].last === null) return;
  await db("sqlite_sequence").where({ name: table }).delete();
  await db("sqlite_sequence").insert({ name: table, seq: rows[0].last });
}

/** One row may hold a megabyte, so each batch is sized by the one before. */
async function* batches<Shape extends object>(
  source: Knex,
  query: string,
  signal: AbortSignal,
): AsyncGenerator<Shape[]> {
  await source.raw(`declare copied no scroll cursor for ${query}`);
  for (let count = 8; ; ) {
    signal.throwIfAborted();
    const { rows }: { rows: Shape[] } = await source.raw(`fetch ${count} from copied`);
    if (rows.length === 0) break;
    const bytes = rows.flatMap(Object.values).reduce((sum: number, value) => sum + (value?.length ?? 8), 0);
    count = Math.min(Math.ceil((rows.length * BATCH_BYTES) / bytes), 2 * count, MAX_BATCH_ROWS);
    yield rows;
  }
  await source.raw("close copied");
}
