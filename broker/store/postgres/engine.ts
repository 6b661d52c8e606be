import type { Knex } from "knex";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { FairShare } from "../../base/fair-share.js";
import type { Connection, DatabaseSize, Engine, Work } from "../engine.js";
import { migrate, pendingMigrations } from "../migrate.js";
import { COMMON } from "../scopes.js";
import { Availability } from "./availability.js";
import { connect } from "./connect.js";
import { postgresDialect } from "./dialect.js";
import { databaseError } from "./errors.js";
import { LOCK_ALL, lockScopes, ScopeTurns } from "./locks.js";
import { PostgresNotices } from "./notices.js";
import { pgvectorIndex } from "./pgvector-index.js";
import { negotiateTls } from "./tls.js";
import { tsvectorIndex } from "./tsvector-index.js";
import { nameOf } from "./url.js";

const WRITERS = 4;
const READERS = 5;
const SNAPSHOTS = 4;

export async function openPostgres(
  givenUrl: string,
  onOutage: (outage: TenonError | undefined) => void,
): Promise<Engine> {
  const url = await negotiateTls(givenUrl);
  const name = nameOf(url);
  const availability = new Availability();
  availability.changes.add(onOutage);
  const notices = new PostgresNotices(url, availability);
  const writer = connect(url, WRITERS, availability.newSocket);
  const turns = new ScopeTurns();
  // The pool would give up on a write that waits long for a connection.
  const connections = new FairShare({ capacity: WRITERS });
  // For short statements that must not wait for a reader, such as the one that interrupts a reader.
  const control = connect(url, 1, availability.newSocket);
  const readers = Array.from({ length: READERS }, () => openReader(url, availability, control));
  const snapshots = connect(url, SNAPSHOTS, availability.newSocket);
  const close = async (): Promise<void> => {
    await Promise.all(
      [writer, control, snapshots, ...readers.map(({ db }) => db)].map((pool) => pool.destroy()),
    );
    // Last, since only the heartbeat frees a pool that waits for a server that hangs.
    await notices.close();
    availability.destroySockets();
  };
  const mapErrors = <Result>(work: () => Promise<Result>): Promise<Result> =>
    availability.whileUp(work).catch((error: unknown) => Promise.reject(databaseError(error, name)));

  await mapErrors(() => notices.start().then(() => prepare(writer, name))).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  return {
    name,
    warnings: () =>
      mapErrors(() => pgvectorIndex.check(control)).then(
        () => [],
        (error: TenonError) => [error.message],
      ),
    joinFleet: async (log) => (await import("./fleet.js")).joinFleet(url, availability, log),
    textIndex: tsvectorIndex,
    vectorIndex: pgvectorIndex,
    notices,
    readers,
    guard: mapErrors,
    measure,
    snapshot: (work) =>
      mapErrors(() =>
        snapshots.transaction(async (db) => work(db), { isolationLevel: "repeatable read", readOnly: true }),
      ),
    copyTo: () => Promise.reject(noBackup(name)),
    locksByScope: true,
    transact(work, scopes = [COMMON]) {
      // In one order, so that no two wait for each other. The common scope is last, since most would wait for it.
      const sorted = scopes.toSorted().reverse();
      return turns.run(sorted, () =>
        connections.run("", () => mapErrors(() => transact(writer, work, lockScopes(sorted), "1s"))),
      );
    },
    close,
  };
}

function openReader(url: string, availability: Availability, control: Knex): Connection {
  let processId = 0;
  const db = connect(url, 1, availability.newSocket, (id) => {
    processId = id;
  });
  return {
    db,
    async interrupt() {
      await control.raw("select pg_cancel_backend(?)", [processId]);
    },
  };
}

async function measure(db: Knex): Promise<DatabaseSize> {
  const whole = await db.raw("select pg_database_size(current_database()) as bytes");
  const tables = await db.raw(
    `select relname as name, pg_total_relation_size(oid) as bytes from pg_class
     where relkind = 'r' and relnamespace = (select oid from pg_namespace where nspname = current_schema())`,
  );
  return { bytes: whole.rows[0].bytes, freeBytes: undefined, tables: tables.rows };
}

/** Brokers that start together take turns, and all but the first find nothing to migrate. */
async function prepare(writer: Knex, name: string): Promise<void> {
  if ((await pendingMigrations(writer, name)).length > 0)
    await transact(writer, (db) => migrate(db, postgresDialect, name), LOCK_ALL, "0");
  // It may not be installed, or not be ours to create. A search by vector then says so.
  await writer.raw("create extension if not exists vector").catch(() => {});
}

/**
 * Writes of one scope take turns across all brokers, as all do in SQLite, so the same queries are right on both.
 * The server disconnects a broker that hangs while it has the locks. A commit waits for the disk whatever
 * the server's default.
 */
function transact<Result>(
  writer: Knex,
  work: Work<Result>,
  locks: string,
  lockTimeout: "0" | "1s",
): Promise<Result> {
  return writer.transaction(
    async (db) => {
      await db.raw(`
      set local lock_timeout = '${lockTimeout}';
      set local idle_in_transaction_session_timeout = '20s';
      select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
      ${locks}`);
      return work(db);
    },
    { isolationLevel: "read committed" },
  );
}

function noBackup(name: string): TenonError {
  const message = `Back up ${name} with PostgreSQL's pg_dump, or move one stack with "tenon memory export"`;
  return brokerError("NOT_ON_POSTGRES", message);
}
