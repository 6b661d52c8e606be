import pg from "pg";
import { messageOf } from "#sdk/errors";
import { withHost } from "../../base/config/database-url.js";
import { connectionConfig } from "./connect.js";
import { databaseError, isTlsUnavailable } from "./errors.js";
import { nameOf } from "./url.js";

/** The SQLSTATE with which pg_hba.conf turns a connection away, as it does one with TLS under `hostnossl`. */
const NOT_ADMITTED = "28000";
/** The server is starting, stopping, full or slow. */
const PASSING = /^5[37]|timeout/;

/**
 * Gives the URL to hand the driver. Where nothing asks for TLS or against it, libpq encrypts if the server can,
 * without checking its certificate. The driver has no such mode, so a trial connection finds out.
 */
export async function negotiateTls(given: string): Promise<string> {
  const url = withFullCheck(withHost(given).replace(/#.*/s, ""));
  try {
    const host = hostOf(url);
    const isChosen = process.env.PGSSLMODE || /[?&]ssl\w*=[^&]/.test(url);
    return isChosen || host.startsWith("/") ? url : await preferTls(url);
  } catch (error) {
    throw databaseError(error, nameOf(url));
  }
}

/** The driver reads the URL's certificate files as it parses it, and a missing one is no fault of the server's. */
function hostOf(url: string): string {
  try {
    return new pg.Client(connectionConfig(url)).host;
  } catch (error) {
    throw Object(error).syscall ? new Error(`a TLS file cannot be read (${messageOf(error)})`) : error;
  }
}

async function preferTls(plain: string): Promise<string> {
  const encrypted = withOption(plain, "uselibpqcompat=true&sslmode=prefer");
  try {
    await tryConnecting(encrypted);
    return encrypted;
  } catch (error) {
    if (isTlsUnavailable(error)) return plain;
    // These may have passed by the second try, which would then settle for no TLS without cause.
    if (Object(error).syscall === "connect" || PASSING.test(`${Object(error).code} ${messageOf(error)}`))
      throw error;
    await tryConnecting(plain).catch((second) =>
      Promise.reject(Object(error).code === NOT_ADMITTED && second.code !== NOT_ADMITTED ? second : error),
    );
    return plain;
  }
}

async function tryConnecting(url: string): Promise<void> {
  const client = new pg.Client(connectionConfig(url));
  // A failure that matters also rejects `connect`.
  client.on("error", () => {});
  await client.connect().finally(() => client.end());
}

/**
 * Spells out `verify-full` where it is meant. The driver takes three weaker modes for it, but warns that its next
 * version will not. It would also take libpq's `sslrootcert=system`, the public authorities, for a file.
 */
function withFullCheck(url: string): string {
  const rest = url.replace(/(?<=[?&])sslrootcert=system(&|$)/, "");
  if (rest !== url) return withOption(rest, "sslmode=verify-full");
  if (/[?&]uselibpqcompat=true(&|$)/.test(url)) return url;
  return url.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/, "verify-full");
}

/** Of two options with one name, the driver takes the last. */
function withOption(url: string, option: string): string {
  return `${url}${url.includes("?") ? "&" : "?"}${option}`;
}
