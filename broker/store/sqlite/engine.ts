import knex, { type Knex } from "knex";
import type { Database } from "sqlite3";
import type { Dialect } from "../dialect.js";
import type { Engine, Work } from "../engine.js";
import { migrate } from "../migrate.js";
import { NO_NOTICES } from "../notices.js";
import { databaseError } from "./errors.js";
import { fts5Index } from "./fts5-index.js";
import { SqliteVecIndex } from "./vec-index.js";

/** With the writer, this leaves one of libuv's four threads for files and DNS. */
const READERS = 2;

const sqliteDialect: Dialect = {
  vectorType: "blob",
  indexesTwoLabels: true,
  async createTrigger(db, { name, event, when = "true", statement }) {
    await db.raw(`create trigger ${name} ${event} when ${when} begin ${statement}; end`);
  },
  // Each collection's table is made by its first write.
  async createTextIndex() {},
  async afterMigrations() {},
};

export async function openSqlite(file: string, lockWaitMs: number): Promise<Engine> {
  // Its pool keeps one connection for good, so BEGIN and COMMIT reach the same one.
  const writer = connect(file, 1, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
  const readers = connect(file, READERS, "PRAGMA query_only = ON; PRAGMA cache_size = -16384");
  const close = async (): Promise<void> => {
    // The last connection to close folds the log into the file, which only the writer may do.
    await readers.destroy();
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
    read: (work) => mapErrors(Promise.resolve(readers).then(work)),
    snapshot: (work) => mapErrors(onOwnConnection(file, "PRAGMA query_only = ON; BEGIN", work)),
    copyTo: (copy) => mapErrors(onOwnConnection(file, "", (db) => db.raw("VACUUM INTO ?", [copy]))),
    transact: (work) => mapErrors(transact(writer, work)),
    close,
  };
}

function connect(filename: string, connections: number, pragmas: string): Knex {
  return knex({
    client: "sqlite3",
    connection: { filename },
    useNullAsDefault: true,
    // Keeps what users wrote out of error messages.
    compileSqlOnError: false,
    // Every failure is thrown as well, and knex would print it on stdout.
    log: { warn() {}, error() {} },
    pool: {
      min: connections,
      max: connections,
      afterCreate(connection: Database, done: (error: Error | null) => void) {
        connection.exec(pragmas, done);
      },
    },
  });
}

/** For long work, which would starve the readers' small pool. */
async function onOwnConnection<Result>(file: string, setUp: string, work: Work<Result>): Promise<Result> {
  const db = connect(file, 1, setUp);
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
