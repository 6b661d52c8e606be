import { messageOf, TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import type { Reason } from "../../base/reasons.js";

/** SQLSTATEs of a connection that failed or was ended, and of a server that takes none just now. */
const AWAY_STATE = /^(08|57P|53300|25P03|25006)/;
/** The driver and the pool tell of these only in words. */
const AWAY_WORDS =
  /Connection terminated|connection error|not queryable|Timeout acquiring|timeout expired|Connection ended|socket disconnected/i;

/** The server has no TLS, or none that this end can speak. */
const NO_TLS = /does not support SSL|error establishing an SSL|ERR_SSL_|EPROTO/;

/**
 * What to do about each way in which TLS fails, found by the error's code and words. The first match counts.
 * libpq takes every option named here, so that the same URL serves pg_dump.
 */
const TLS_REMEDIES: readonly (readonly [RegExp, string])[] = [
  [
    /a TLS file cannot be read|^ERR_OSSL/,
    "Correct the file that the URL's sslrootcert, sslcert or sslkey names. It must be PEM, and the daemon's user must be able to read it",
  ],
  [
    /^ERR_TLS_CERT_ALTNAME/,
    "Use a host name that the server's certificate has, or give the server a certificate for this one. A URL with no ssl options encrypts without this check",
  ],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or correct this machine's clock"],
  [
    /^(\w*SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)|CERT_|INVALID_(CA|PURPOSE))/,
    "Tenon checks the server's certificate under sslmode=require too. Put sslmode=verify-full&sslrootcert=FILE in the URL, where FILE holds that certificate or its authority's",
  ],
  [
    /valid client certificate|^ERR_SSL_\w*(UNKNOWN_CA|CERTIFICATE)/,
    "Put sslcert=FILE&sslkey=FILE in the URL, with a client certificate that the server trusts",
  ],
  [NO_TLS, "Turn TLS on at the server, or put sslmode=disable in the URL to go unencrypted"],
  [
    /pg_hba\.conf.*(no encryption|SSL off)/,
    "If the server admits only encrypted connections, put sslmode=verify-full in the URL. Otherwise add a line for this host to its pg_hba.conf",
  ],
];

function codeAndWords(cause: unknown): string {
  return `${Object(cause).code} ${detailOf(cause)}`;
}

export function isTlsUnavailable(cause: unknown): boolean {
  return NO_TLS.test(codeAndWords(cause));
}

/** The server's complaints about a statement may quote a user's text, which says nothing of TLS. */
export function tlsRemedy(cause: unknown): string | undefined {
  const { code, severity } = Object(cause);
  if (severity && code !== "28000") return undefined;
  return TLS_REMEDIES.find(([pattern]) => pattern.test(codeAndWords(cause)))?.[1];
}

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
  const remedy = tlsRemedy(cause);
  if (remedy) return error("DATABASE_UNAVAILABLE", `Cannot use ${name}: ${detail.trim()}. ${remedy}`);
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
