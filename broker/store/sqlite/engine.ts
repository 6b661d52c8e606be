import { stat } from "node:fs/promises";
import knex, { type Knex } from "knex";
import type { Database } from "sqlite3";
import type { Dialect } from "../dialect.js";
import type { Connection, DatabaseSize, Engine, Work } from "../engine.js";
import { migrate } from "../migrate.js";
import { NO_NOTICES } from "../notices.js";
import { databaseError } from "./errors.js";
import { fts5Index, refillCollection } from "./fts5-index.js";
import { keepStatements } from "./statements.js";
import { SqliteVecIndex } from "./vec-index.js";

/** Two at most stay on long reads, which leaves two of libuv's four threads for all else. */
const READERS = 3;

/** Each memory touches a page of the index of digests at random, so a longer log and a larger cache save most writes of those. */
const WRITER_PRAGMAS =
  "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4000";

const sqliteDialect: Dialect = {
  vectorType: "blob",
  indexesTwoLabels: true,
  async createTrigger(db, { name, event, when = "true", statement }) {
    await db.raw(`create trigger ${name} ${event} when ${when} begin ${statement}; end`);
  },
  // Each collection's table is made by its first write.
  async createTextIndex() {},
  refillTextIndex: refillCollection,
  async afterMigrations() {},
};

export async function openSqlite(file: string, lockWaitMs: number): Promise<Engine> {
  // Its pool keeps one connection for good, so BEGIN and COMMIT reach the same one.
  let finalizeStatements: (() => Promise<void>) | undefined;
  const writer = connect(file, WRITER_PRAGMAS, (connection) => {
    finalizeStatements = keepStatements(connection);
  });
  const readers = Array.from({ length: READERS }, () => openReader(file));
  const close = async (): Promise<void> => {
    // The last connection to close folds the log into the file, which only the writer may do.
    await Promise.all(readers.map(({ db }) => db.destroy()));
    await finalizeStatements?.();
    await writer.destroy();
  };
  const mapErrors = <Result>(result: Promise<Result>): Promise<Result> =>
    result.catch((error: unknown) => Promise.reject(databaseError(error, file)));

  await mapErrors(prepare(writer, file, lockWaitMs)).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    name: file,
    warnings: async () => [],
    textIndex: fts5Index,
    vectorIndex: new SqliteVecIndex(),
    notices: NO_NOTICES,
    readers,
    guard: (task) => mapErrors(task()),
    measure: (db) => measure(db, file),
    snapshot: (work) => mapErrors(onOwnConnection(file, "PRAGMA query_only = ON; BEGIN", work)),
    copyTo: (copy) => mapErrors(onOwnConnection(file, "", (db) => db.raw("VACUUM INTO ?", [copy]))),
    locksByScope: false,
    transact: (work) => mapErrors(transact(writer, work)),
    close,
  };
}

function openReader(file: string): Connection {
  let handle: Database | undefined;
  const db = connect(file, "PRAGMA query_only = ON; PRAGMA cache_size = -16384", (opened) => {
    handle = opened;
  });
  return { db, interrupt: async () => handle?.interrupt() };
}

/** Makes a pool of one connection. */
function connect(filename: string, pragmas: string, onOpen?: (connection: Database) => void): Knex {
  return knex({
    client: "sqlite3",
    connection: { filename },
    useNullAsDefault: true,
    // Keeps what users wrote out of error messages.
    compileSqlOnError: false,
    // Every failure is thrown as well, and knex would print it on stdout.
    log: { warn() {}, error() {} },
    pool: {
      min: 1,
      max: 1,
      afterCreate(connection: Database, done: (error: Error | null) => void) {
        onOpen?.(connection);
        connection.exec(pragmas, done);
      },
    },
  });
}

/** For long work, which would starve the readers' small pool. */
async function onOwnConnection<Result>(file: string, setUp: string, work: Work<Result>): Promise<Result> {
  const db = connect(file, setUp);
  try {
    return await work(db);
  } finally {
    await db.destroy();
  }
}

async function prepare(writer: Knex, file: string, lockWaitMs: number): Promise<void> {
  // Nothing is being served yet, so SQLite may do the waiting. Later the Writer does it.
  await writer.raw(`PRAGMA busy_timeout = ${Math.ceil(lockWaitMs)}`);
  await migrate(writer, sqliteDialect, file);
  await writer.raw("PRAGMA journal_mode = WAL");
  await writer.raw(`PRAGMA journal_size_limit = ${64 * 1024 * 1024}`);
  await writer.raw("PRAGMA busy_timeout = 0");
}

/** knex's own transactions take the lock at their first write, when it is too late to wait for it. */
async function transact<Result>(writer: Knex, work: Work<Result>): Promise<Result> {
  await writer.raw("BEGIN IMMEDIATE");
  try {
    const result = await work(writer);
    await writer.raw("COMMIT");
    return result;
  } catch (error) {
    // After some failures, such as a full disk, SQLite has rolled back already.
    await writer.raw("ROLLBACK").catch(() => {});
    throw error;
  }
}

/** This reads every page. */
async function measure(db: Knex, file: string): Promise<DatabaseSize> {
  const [{ bytes, freeBytes }] = await db.raw(
    `select page_count * page_size as bytes, freelist_count * page_size as freeBytes
     from pragma_page_count, pragma_freelist_count, pragma_page_size`,
  );
  // An interrupt is noticed only between the rows of dbstat, so its own sums are not used.
  const sumOfPages = "select coalesce(sum(pgsize), 0) from dbstat where dbstat.name = tree.name";
  const tables: DatabaseSize["tables"] = await db.raw(
    `select tbl_name as name, sum((${sumOfPages})) as bytes from sqlite_schema as tree where rootpage > 0 group by tbl_name`,
  );
  const log = await stat(`${file}-wal`).catch(() => undefined);
  return { bytes: bytes + (log?.size ?? 0), freeBytes, tables };
}
