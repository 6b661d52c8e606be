import { existsSync, mkdirSync } from "node:fs";
import type { Knex } from "knex";
import { Code } from "#sdk/errors";
import { amended, brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { tryLock } from "../lock.js";
import { connect } from "../postgres/connect.js";
import { databaseError } from "../postgres/errors.js";
import { toArray } from "../postgres/pgvector-index.js";
import { negotiateTls } from "../postgres/tls.js";
import { fillCollection } from "../postgres/tsvector-index.js";
import { isPostgresUrl, nameOf } from "../postgres/url.js";
import { insertRows } from "../rows.js";
import { fromBlob } from "../sqlite/vec-index.js";
import { type Row, SqliteSource } from "./source.js";
import { continueSequence, prepareTarget } from "./target.js";

interface Copied {
  /** A table, or the keyword index. */
  readonly name: string;
  readonly rows: number;
}

type OnProgress = (done: number, total: number, name: string) => void;

/** Passes batches on, and reports them as done. */
type Tally = <Item>(name: string, batches: AsyncIterable<Item[]>) => AsyncIterable<Item[]>;

const KEYWORD_INDEX = "keyword index";

/**
 * Copies the home's SQLite database into PostgreSQL, and gives the target's name without its password. It
 * holds the daemon's lock, so that no daemon can write meanwhile.
 */
export async function copyHome(
  home: Home,
  url: string,
  onProgress: OnProgress,
): Promise<{ database: string; copied: Copied[] }> {
  if (!isPostgresUrl(url)) {
    throw brokerError("WRONG_USAGE", "Name the PostgreSQL database: pass its URL, or set TENON_DATABASE");
  }
  if (!existsSync(home.databaseFile)) {
    throw brokerError("NO_DATABASE", `There is no ${home.databaseFile} to copy. TENON_HOME names the home`);
  }
  mkdirSync(home.runDir, { recursive: true, mode: 0o700 });
  const lock = await tryLock(home.lockFile);
  if (!lock) {
    const message = `A daemon is running in ${home.root}, and its next writes would be left behind. Run "tenon stop" first`;
    throw brokerError("DAEMON_RUNNING", message, { code: Code.FailedPrecondition });
  }
  try {
    return { database: nameOf(url), copied: await copyToPostgres(home.databaseFile, url, onProgress) };
  } finally {
    await lock.release();
  }
}

/** Copies a SQLite file that nothing writes to into a PostgreSQL database with no data, in one transaction. */
async function copyToPostgres(file: string, url: string, onProgress: OnProgress): Promise<Copied[]> {
  const target = connect(await negotiateTls(url), 1);
  const source = new SqliteSource(file);
  try {
    await source.checkVersion();
    return await target.transaction((db) => copyAll(source, db, nameOf(url), onProgress), {
      isolationLevel: "read committed",
    });
  } catch (error) {
    throw databaseError(error, nameOf(url));
  } finally {
    await Promise.all([source.close(), target.destroy()]);
  }
}

async function copyAll(
  source: SqliteSource,
  db: Knex,
  target: string,
  onProgress: OnProgress,
): Promise<Copied[]> {
  const names = await source.tables();
  await prepareTarget(db, target, names);
  const tables = await Promise.all(names.map(async (name) => ({ name, rows: await source.count(name) })));
  const index = { name: KEYWORD_INDEX, rows: await source.count("search_documents") };
  const total = tables.reduce((sum, { rows }) => sum + rows, index.rows);
  let done = 0;
  const tally: Tally = async function* (name, batches) {
    for await (const batch of batches) {
      yield batch;
      done += batch.length;
      onProgress(done, total, name);
    }
  };

  for (const { name } of tables) {
    await fillTable(db, name, tally(name, source.rows(name))).catch((cause: unknown) => {
      const error = databaseError(cause, target);
      throw amended(error, { message: `While copying ${name}: ${error.message}` });
    });
  }
  for (const collection of await source.collections()) {
    await fillCollection(db, collection, tally(KEYWORD_INDEX, source.terms(collection)));
  }
  for (const { table, last } of await source.sequences()) {
    if (names.includes(table)) await continueSequence(db, table, last);
  }

  for (const table of tables) await checkCount(table, db(table.name));
  await checkCount(index, db("search_terms").where({ part: 0 }));
  // Without this, the first queries would be planned for empty tables.
  await db.raw("analyze ??", [[...names, "search_terms", "search_collections"]]);
  return [...tables, index];
}

async function fillTable(db: Knex, table: string, batches: AsyncIterable<Row[]>): Promise<void> {
  const columns = Object.entries(await db(table).columnInfo());
  // PostgreSQL reads all else as SQLite gives it, 0 and 1 for a boolean too.
  const vectors = columns.filter(([, { type }]) => type === "ARRAY").map(([name]) => name);
  // What triggers keep, such as memory_counts, is copied like any table. Foreign keys are still checked.
  await db.raw("alter table ?? disable trigger user", [table]);
  for await (const rows of batches) {
    for (const column of vectors) {
      for (const row of rows) row[column] &&= toArray(fromBlob(row[column] as Buffer));
    }
    await insertRows(db, table, rows);
  }
  await db.raw("alter table ?? enable trigger user", [table]);
}

async function checkCount({ name, rows }: Copied, arrived: Knex.QueryBuilder): Promise<void> {
  const { count }: { count: number } = await arrived.count().first();
  if (count === rows) return;
  const message = `${name} has ${rows} rows, but ${count} arrived, so nothing was copied`;
  throw brokerError("COPY_INCOMPLETE", message);
}
