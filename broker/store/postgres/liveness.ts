import { randomInt } from "node:crypto";
import pg from "pg";
import { connectionConfig } from "./connect.js";

const PING_MS = 1000;
/** The server ends the session of a broker that hangs, or is cut off, for this long. */
const SILENCE = "30s";
const QUERY_TIMEOUT_MS = 10_000;
/** How long the other brokers are given to reconnect, after this one had to. */
const SETTLE_MS = 10_000;

const HELD_LOCKS = `
  select (classid::bigint << 32) | objid::bigint as id from pg_locks
  where locktype = 'advisory' and objsubid = 1 and granted
    and database = (select oid from pg_database where datname = current_database())`;

/** A broker is alive while a session holds the advisory lock of its id. */
export class Liveness {
  readonly id = randomInt(2 ** 44, 2 ** 47);
  readonly #url: string;
  #session: pg.Client | undefined;
  #settledAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(url: string) {
    this.#url = url;
  }

  async open(): Promise<void> {
    await this.#connect();
    this.#pingSoon();
  }

  async live(): Promise<Set<number> | undefined> {
    if (!this.#session || performance.now() < this.#settledAt) return undefined;
    const { rows } = await this.#session.query<{ id: number }>(HELD_LOCKS);
    return new Set(rows.map(({ id }) => id));
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    await this.#session?.end();
  }

  async #connect(): Promise<void> {
    const session = new pg.Client({ ...connectionConfig(this.#url), query_timeout: QUERY_TIMEOUT_MS });
    // The next ping detects the failure and reconnects.
    session.on("error", () => {});
    try {
      await session.connect();
      await session.query(`set idle_session_timeout = '${SILENCE}'; select pg_advisory_lock(${this.id})`);
    } catch (error) {
      void session.end();
      throw error;
    }
    if (this.#closed) await session.end();
    else this.#session = session;
  }

  #pingSoon(): void {
    if (!this.#closed)
      this.#timer = setTimeout(() => void this.#ping().then(() => this.#pingSoon()), PING_MS);
  }

  async #ping(): Promise<void> {
    if (await this.#session?.query("select 1").catch(() => undefined)) return;
    void this.#session?.end();
    this.#session = undefined;
    await this.#connect().catch(() => {});
    this.#settledAt = performance.now() + SETTLE_MS;
  }
}
