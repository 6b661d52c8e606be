import { messageOf, TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";

function sqliteCode(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

export function isBusy(error: unknown): boolean {
  return sqliteCode(error) === "SQLITE_BUSY";
}

export function databaseError(cause: unknown, file: string): TenonError {
  if (cause instanceof TenonError) return cause;
  // knex puts the whole statement before SQLite's own words.
  const detail = messageOf(cause).replace(/^.*?SQLITE_[A-Z]+: /s, "");
  const error = (reason: Reason, message: string): TenonError => brokerError(reason, message, { cause });
  switch (sqliteCode(cause)) {
    case "SQLITE_BUSY":
      return error("DATABASE_BUSY", `Another process has locked ${file}`);
    case "SQLITE_FULL":
      return error("DISK_FULL", `The disk that holds ${file} is full; nothing was written`);
    case "SQLITE_NOTADB":
    case "SQLITE_CORRUPT":
      return error("DATABASE_DAMAGED", `${file} is damaged: ${detail}`);
    case "SQLITE_CANTOPEN":
    case "SQLITE_READONLY":
    case "SQLITE_IOERR":
      return error(
        "DATABASE_UNAVAILABLE",
        `Cannot use ${file}: ${detail}. Check its folder, its permissions and the disk's free space`,
      );
    default:
      return error("DATABASE_ERROR", `A query on ${file} failed: ${detail}`);
  }
}
