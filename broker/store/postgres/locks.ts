// The advisory locks of writes. They belong to one database, and end with their transaction.
import { crc32 } from "node:zlib";
import type { Knex } from "knex";
import { FairShare } from "../../base/fair-share.js";

/** "tenon" in ASCII. Every write shares it, except that migrations, copies and the first release's writes have it alone. */
export const WRITE_LOCK = 0x74_65_6e_6f_6e;
/** The first halves of the other locks' keys. */
const SCOPE_LOCKS = 0x74_65_6e_73;
const EVENT_LOCKS = 0x74_65_6e_65;

export const LOCK_ALL = `select pg_advisory_xact_lock(${WRITE_LOCK})`;

export function lockScopes(scopes: readonly string[]): string {
  const locks = scopes.map((scope) => `select pg_advisory_xact_lock(${SCOPE_LOCKS}, ${crc32(scope) | 0})`);
  return [`select pg_advisory_xact_lock_shared(${WRITE_LOCK})`, ...locks].join("; ");
}

/** One broker's own writes wait for a scope here, where that takes no connection and has no time limit. */
export class ScopeTurns {
  readonly #turns = new FairShare({ capacity: Infinity, maxPerOwner: 1 });

  run<Result>([first, ...rest]: readonly string[], task: () => Promise<Result>): Promise<Result> {
    return first === undefined ? task() : this.#turns.run(first, () => this.run(rest, task));
  }
}

/** Comes before a transaction's events get their sequences. No other writer ever asks for this lock. */
export async function announceEvents(db: Knex): Promise<void> {
  await db.raw(`select pg_advisory_xact_lock(${EVENT_LOCKS}, (txid_current() % ${2 ** 31})::integer)`);
}

/**
 * A column that waits for the transactions that have announced events. A statement sees the table as it was when it
 * began, so by its end each event below those that it saw is committed, or never will be.
 */
export const AWAIT_EVENTS = `(select count(pg_advisory_xact_lock_shared(${EVENT_LOCKS}, objid::integer)) from pg_locks
  where locktype = 'advisory' and classid = ${EVENT_LOCKS} and objsubid = 2 and mode = 'ExclusiveLock' and granted
  and database = (select oid from pg_database where datname = current_database())) as awaited`;
