import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { EVENTS_DROPPED } from "../events.js";
import { migrate } from "../migrate.js";
import { postgresDialect } from "../postgres/dialect.js";
import { LOCK_ALL } from "../postgres/locks.js";

/** Tables that a start alone writes to, and the copy replaces. Each picks the rows that are a user's. */
const FIRST_ROWS: Readonly<Record<string, (rows: Knex.QueryBuilder) => void>> = {
  brokers: (rows) => rows.whereRaw("false"),
  events: (rows) => rows.whereNot({ type: "plugin.state" }),
  settings: (rows) => rows.whereNotIn("name", ["core_id", "active_stack", EVENTS_DROPPED]),
  stacks: (rows) => rows.whereNot({ id: "default" }),
};

/** Within the copy's transaction: leaves these tables made and empty, or refuses. */
export async function prepareTarget(db: Knex, name: string, tables: readonly string[]): Promise<void> {
  // With no scans, a foreign key's check cannot keep a plan that was made while its table was empty.
  await db.raw(`
    set local lock_timeout = '5s';
    set local statement_timeout = 0;
    set local idle_in_transaction_session_timeout = 0;
    set local enable_seqscan = off;
    ${LOCK_ALL}`);
  await migrate(db, postgresDialect, name);
  for (const table of tables) {
    if (!(await db.schema.hasTable(table))) {
      throw brokerError(
        "UNKNOWN_TABLE",
        `The table ${table} is not one of Tenon's, so ${name} has no place for it`,
      );
    }
    const rows = db(table).first(db.raw("1"));
    FIRST_ROWS[table]?.(rows);
    if (await rows) {
      throw brokerError(
        "DATABASE_NOT_EMPTY",
        `${name} holds data already, in ${table}. Copy into a new database`,
      );
    }
  }
  // It would go on with the core's id, the stacks and the tokens that it read at its start.
  const broker = await db("pg_stat_activity")
    .whereRaw("datname = current_database() and pid <> pg_backend_pid() and application_name = 'tenon'")
    .first("pid");
  if (broker) throw brokerError("DATABASE_IN_USE", `A broker is connected to ${name}. Stop it first`);
  for (const table of tables) if (table in FIRST_ROWS) await db(table).delete();
}

/** Makes the table's numbering go on after `last`. */
export async function continueSequence(db: Knex, table: string, last: number): Promise<void> {
  await db.raw(
    `select setval(pg_get_serial_sequence(:table, attname), :last) from pg_attribute
     where attrelid = cast(cast(:table as text) as regclass) and attnum > 0 and not attisdropped`,
    { table, last },
  );
}
