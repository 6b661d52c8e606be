import { accessSync, constants, existsSync } from "node:fs";
import { TenonError } from "#sdk/errors";
import { isPostgresUrl, nameOfDatabase } from "../../store/location.js";
import { NO_PGVECTOR } from "../../store/postgres/pgvector-index.js";
import { inspectSqlite } from "../../store/sqlite/inspect.js";
import { type Finding, fault, ok, warning } from "./finding.js";

const REMEDIES: Readonly<Record<string, string>> = {
  DATABASE_DAMAGED: 'Stop the daemon, keep a copy of the file, and restore one made by "tenon memory backup"',
  DATABASE_TOO_NEW: "Upgrade Tenon, or restore a backup that this version made",
  DATABASE_BUSY: "End the program that holds it, and try again",
};

const POSTGRES_REMEDIES: Readonly<Record<string, string>> = {
  DATABASE_AWAY: "Start the server, or correct the URL's host and port",
  DATABASE_TOO_NEW: "Upgrade Tenon",
};

export async function checkDatabase(location: string): Promise<Finding[]> {
  return isPostgresUrl(location) ? checkPostgres(location) : [await checkSqlite(location)];
}

async function checkSqlite(file: string): Promise<Finding> {
  if (!existsSync(file)) return ok("database", `${file} will be made at the first start`);
  try {
    accessSync(file, constants.R_OK | constants.W_OK);
    const pending = await inspectSqlite(file);
    return ok("database", `${file} is intact, and ${describeSchema(pending)}`);
  } catch (thrown) {
    const { reason, message } = TenonError.from(thrown);
    return fault("database", message, REMEDIES[reason] ?? "Let the daemon's user read and write the file");
  }
}

async function checkPostgres(url: string): Promise<Finding[]> {
  const name = nameOfDatabase(url);
  const { inspectPostgres } = await import("../../store/postgres/inspect.js");
  try {
    const { pending, version, encoding, readOnly, mayCreateTables, vectors } = await inspectPostgres(url);
    return [
      ok("database", `${name} answers as PostgreSQL ${version}, and ${describeSchema(pending)}`),
      readOnly && fault("database", `${name} is read-only`, "Name the primary server, not a standby"),
      pending.length > 0 &&
        !mayCreateTables &&
        fault("database", `The role may not create tables in ${name}`, "Make it the database's owner"),
      encoding !== "UTF8" &&
        fault("database", `${name} has the encoding ${encoding}`, "Use a database whose encoding is UTF8"),
      !vectors && warning("database", NO_PGVECTOR, "That takes a superuser, and no restart of Tenon"),
    ].filter((finding) => finding !== false);
  } catch (thrown) {
    const { reason, message } = TenonError.from(thrown);
    const remedy =
      POSTGRES_REMEDIES[reason] ?? "Check the URL's role, password and database, and the role's rights";
    return [fault("database", message, remedy)];
  }
}

function describeSchema(pending: readonly string[]): string {
  return pending.length > 0 ? `the next start will migrate it (${pending.join(", ")})` : "is up to date";
}
