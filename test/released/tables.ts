import { promisify } from "node:util";
import pg from "pg";
import sqlite3 from "sqlite3";

type Query = (sql: string) => Promise<{ name: string }[]>;

/** The tables with no row, of a SQLite file or of the PostgreSQL database at a URL. */
export async function emptyTables(database: string): Promise<string[]> {
  if (database.startsWith("postgres:")) {
    const client = new pg.Client(database);
    await client.connect();
    const names = "select tablename as name from pg_tables where schemaname = 'public'";
    return emptyAmong(names, async (sql) => (await client.query(sql)).rows).finally(() => client.end());
  }
  const file = new sqlite3.Database(database, sqlite3.OPEN_READONLY);
  const names = "select name from pragma_table_list where schema = 'main' and type = 'table'";
  return emptyAmong(names, promisify(file.all.bind(file)) as Query).finally(promisify(file.close.bind(file)));
}

async function emptyAmong(names: string, query: Query): Promise<string[]> {
  const empty = [];
  for (const { name } of await query(names)) {
    if ((await query(`select 1 from "${name}" limit 1`)).length === 0) empty.push(name);
  }
  return empty;
}
