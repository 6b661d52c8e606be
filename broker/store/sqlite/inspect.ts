import { accessSync, constants, existsSync, realpathSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import knex, { type Knex } from "knex";
import { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { type Finding, fault, ok } from "../../base/finding.js";
import { describePending, pendingMigrations } from "../migrate.js";
import { databaseError } from "./errors.js";

const MAGIC = "SQLite format 3\0";

const MAX_FAULTS_NAMED = 3;

const REMEDIES: Readonly<Record<string, string>> = {
  DATABASE_DAMAGED: 'Stop the daemon, keep a copy of the file, and restore one made by "tenon memory backup"',
  DATABASE_TOO_NEW: "Upgrade Tenon, or restore a backup that this version made",
  DATABASE_BUSY: "End the program that holds it, and try again",
};

export async function inspectSqlite(file: string): Promise<Finding> {
  if (!existsSync(file)) return ok("database", `${file} will be made at the first start`);
  try {
    accessSync(file, constants.R_OK | constants.W_OK);
    return ok("database", `${file} is intact, and ${describePending(await checkIntegrity(file))}`);
  } catch (thrown) {
    const { reason, message } = TenonError.from(thrown);
    return fault("database", message, REMEDIES[reason] ?? "Let the daemon's user read and write the file");
  }
}

/** Reads the whole database and changes nothing. Gives the migrations that it lacks, or throws if it is unusable. */
async function checkIntegrity(file: string): Promise<string[]> {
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

export function connectReadOnly(file: string, { mayChange = false } = {}): Knex {
  // With no log, no daemon has it open. A plain reader would then make a log, and leave it behind.
  const isIdle = !mayChange && !existsSync(`${realpathSync(file)}-wal`);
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

/** Copies some program's SQLite database as it is at one moment. Gives false if the file is not one. */
export async function copyIfDatabase(opened: FileHandle, file: string, copy: string): Promise<boolean> {
  const { buffer } = await opened.read(Buffer.alloc(MAGIC.length), 0, MAGIC.length, 0);
  if (buffer.toString("latin1") !== MAGIC) return false;
  const db = connectReadOnly(file, { mayChange: true });
  try {
    await db.raw("VACUUM INTO ?", [copy]);
    return true;
  } catch (error) {
    throw databaseError(error, file);
  } finally {
    await db.destroy();
  }
}
