import { Code, messageOf, TenonError } from "#sdk/errors";
import { DATABASE_BUSY } from "../engine.js";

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
  const error = (code: Code, reason: string, message: string): TenonError =>
    new TenonError(code, message, { reason, cause });
  switch (sqliteCode(cause)) {
    case "SQLITE_BUSY":
      return error(Code.Unavailable, DATABASE_BUSY, `Another process has locked ${file}`);
    case "SQLITE_FULL":
      return error(
        Code.ResourceExhausted,
        "DISK_FULL",
        `The disk that holds ${file} is full; nothing was written`,
      );
    case "SQLITE_NOTADB":
    case "SQLITE_CORRUPT":
      return error(Code.DataLoss, "DATABASE_DAMAGED", `${file} is damaged: ${detail}`);
    case "SQLITE_CANTOPEN":
    case "SQLITE_READONLY":
    case "SQLITE_IOERR":
      return error(
        Code.Unavailable,
        "DATABASE_UNAVAILABLE",
        `Cannot use ${file}: ${detail}. Check its folder, its permissions and the disk's free space`,
      );
    default:
      return error(Code.Internal, "DATABASE_ERROR", `A query on ${file} failed: ${detail}`);
  }
}
