import type { Knex } from "knex";
import { type Finding, fault, ok, warning } from "../../base/finding.js";
import { describePending, pendingMigrations } from "../migrate.js";
import { connect } from "./connect.js";
import { databaseError, tlsRemedy } from "./errors.js";
import { NO_PGVECTOR } from "./pgvector-index.js";
import { negotiateTls } from "./tls.js";
import { nameOf } from "./url.js";

interface Facts {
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

const REMEDIES: Readonly<Record<string, string>> = {
  DATABASE_AWAY: "Start the server, or correct the URL's host and port",
  DATABASE_TOO_NEW: "Upgrade Tenon",
};

export async function inspectPostgres(url: string): Promise<Finding[]> {
  const name = nameOf(url);
  let db: Knex | undefined;
  try {
    db = connect(await negotiateTls(url), 1);
    const { version, encoding, readOnly, mayCreateTables, vectors }: Facts = (await db.raw(FACTS)).rows[0];
    const pending = await pendingMigrations(db, name);
    return [
      ok("database", `${name} answers as PostgreSQL ${version}, and ${describePending(pending)}`),
      readOnly && fault("database", `${name} is read-only`, "Name the primary server, not a standby"),
      pending.length > 0 &&
        !mayCreateTables &&
        fault("database", `The role may not create tables in ${name}`, "Make it the database's owner"),
      encoding !== "UTF8" &&
        fault("database", `${name} has the encoding ${encoding}`, "Use a database whose encoding is UTF8"),
      !vectors && warning("database", NO_PGVECTOR, "That takes a superuser, and no restart of Tenon"),
    ].filter((finding) => finding !== false);
  } catch (thrown) {
    const { reason, message, cause } = databaseError(thrown, name);
    const forTls = tlsRemedy(cause);
    if (forTls) return [fault("database", message.replace(`. ${forTls}`, ""), forTls)];
    const remedy = REMEDIES[reason] ?? "Check the URL's role, password and database, and the role's rights";
    return [fault("database", message, remedy)];
  } finally {
    await db?.destroy();
  }
}
