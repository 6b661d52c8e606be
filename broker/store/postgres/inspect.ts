import { pendingMigrations } from "../migrate.js";
import { connect } from "./connect.js";
import { databaseError, nameOf } from "./errors.js";

interface PostgresReport {
  /** The migrations that it lacks. */
  readonly pending: string[];
  readonly version: string;
  readonly encoding: string;
  readonly readOnly: boolean;
  /** In the current schema, and in one that it makes for the queue. */
  readonly mayCreateTables: boolean;
  /** It has pgvector, or the next start will create it. */
  readonly vectors: boolean;
}

const FACTS = `select
  current_setting('server_version') as version,
  current_setting('server_encoding') as encoding,
  current_setting('transaction_read_only')::boolean as "readOnly",
  coalesce(has_schema_privilege(current_schema(), 'create'), false)
    and has_database_privilege(current_database(), 'create') as "mayCreateTables",
  exists (
    select from pg_available_extension_versions where name = 'vector'
    and (installed or trusted or current_setting('is_superuser')::boolean)
  ) as vectors`;

/** Changes nothing. Throws if the database is unusable. */
export async function inspectPostgres(url: string): Promise<PostgresReport> {
  const db = connect(url, 1);
  try {
    const { rows } = await db.raw(FACTS);
    return { ...rows[0], pending: await pendingMigrations(db, nameOf(url)) };
  } catch (error) {
    throw databaseError(error, nameOf(url));
  } finally {
    await db.destroy();
  }
}
