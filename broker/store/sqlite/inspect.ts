import { existsSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import knex, { type Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { pendingMigrations } from "../migrate.js";
import { databaseError } from "./errors.js";

const MAX_FAULTS_NAMED = 3;

/** Reads the whole database and changes nothing. Gives the migrations that it lacks, or throws if it is unusable. */
export async function inspectSqlite(file: string): Promise<string[]> {
  const db = connectReadOnly(file);
  try {
    const pending = await pendingMigrations(db, file);
    const rows: { integrity_check: string }[] = await db.raw(`PRAGMA integrity_check(${MAX_FAULTS_NAMED})`);
    const verdict = rows.map((row) => row.integrity_check).join("; ");
    if (verdict === "ok") return pending;
    throw brokerError("DATABASE_DAMAGED", `${file} is damaged: ${verdict}`);
  } catch (error) {
    throw databaseError(error, file);
  } finally {
    await db.destroy();
  }
}

export function connectReadOnly(file: string): Knex {
  // With no log, no daemon has it open. A plain reader would then make a log, and leave it behind.
  const isIdle = !existsSync(`${realpathSync(file)}-wal`);
  return knex({
    client: "sqlite3",
    connection: {
      filename: `${pathToFileURL(file)}?mode=ro${isIdle ? "&immutable=1" : ""}`,
      flags: ["OPEN_URI"],
    },
    useNullAsDefault: true,
    // Temporary tables belong to one connection.
    pool: { min: 1, max: 1 },
    log: { warn() {}, error() {} },
  });
}
