import { messageOf, TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";

/** SQLSTATEs of a connection that failed or was ended, and of a server that takes none just now. */
const AWAY_STATE = /^(08|57P|53300|25P03|25006)/;
/** The driver and the pool tell of these only in words. */
const AWAY_WORDS =
  /Connection terminated|connection error|not queryable|Timeout acquiring|timeout expired|Connection ended/i;

export function awayError(cause: unknown, name: string): TenonError {
  const message = `Cannot reach ${name}: ${detailOf(cause)}`;
  return brokerError("DATABASE_AWAY", message, { cause });
}

/** knex puts the whole statement before the server's own words. */
function detailOf(cause: unknown): string {
  return messageOf(cause).replace(/^.* - /s, "") || String(Object(cause).code);
}

export function databaseError(cause: unknown, name: string): TenonError {
  if (cause instanceof TenonError) return cause;
  const { code = "", syscall } = Object(cause) as NodeJS.ErrnoException;
  const detail = detailOf(cause);
  const error = (reason: Reason, message: string): TenonError => brokerError(reason, message, { cause });
  if (syscall || cause instanceof AggregateError || AWAY_STATE.test(code) || AWAY_WORDS.test(detail)) {
    return awayError(cause, name);
  }
  switch (code) {
    case "55P03":
    case "40P01":
      return error("DATABASE_BUSY", `Another process has locked ${name}`);
    case "53100":
      return error("DISK_FULL", `The disk of ${name} is full; nothing was written`);
    case "22021":
      return error("INVALID_REQUEST", "An id or name cannot hold the character NUL");
    case "54000":
      return error("INVALID_REQUEST", `A value is too long for ${name}: ${detail}`);
    case "28000":
    case "28P01":
    case "3D000":
    case "42501":
      return error("DATABASE_UNAVAILABLE", `Cannot use ${name}: ${detail}`);
    default:
      return error("DATABASE_ERROR", `A query on ${name} failed: ${detail}`);
  }
}
