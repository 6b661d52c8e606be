import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { Knex } from "knex";
import pg from "pg";
import { Listeners } from "../../base/listeners.js";
import { deferred, Sequence, within } from "../../base/waiting.js";
import type { Notices } from "../notices.js";
import type { Availability } from "./availability.js";
import { connectionConfig } from "./connect.js";
import { awayError, databaseError } from "./errors.js";
import { nameOf } from "./url.js";

type Notice = [sender: string, topic: string, payload: string | null];

const CHANNEL = "tenon";
/** A broker that hangs would keep its claims, and fill the server's queue of notices. Since PostgreSQL 14. */
const END_IF_HUNG =
  "select set_config(name, '20s', false) from pg_settings where name = 'idle_session_timeout'";
const HEARTBEAT_MS = 500;
/** Counted in beats, so that a pause of this process is not taken for the server's silence. */
const MAX_SILENT_BEATS = 6;
const RECONNECT_MS = 200;

/** LISTEN and NOTIFY on a connection of its own, whose heartbeat also tells whether the server is there. */
export class PostgresNotices implements Notices {
  readonly isShared = true;
  readonly #url: string;
  readonly #availability: Availability;
  /** PostgreSQL's own process id would not do, since a transaction sends on another connection. */
  readonly #sender = randomUUID();
  readonly #topics = new Map<string, Listeners<string | undefined>>();
  /** Topics with notices that may not have got out, whose listeners are then told to read again. */
  readonly #unsent = new Set<string>();
  /** The driver wants one query at a time. */
  readonly #queries = new Sequence();
  #pending: Notice[] = [];
  #wake = deferred<void>();
  #client: pg.Client | undefined;
  #isListening = false;
  #isClosed = false;
  #heardAtMs = performance.now();

  constructor(url: string, availability: Availability) {
    this.#url = url;
    this.#availability = availability;
  }

  /** Only the first connection has to succeed. */
  async start(): Promise<void> {
    void this.#run(await this.#connect());
  }

  send(topic: string, payload = ""): void {
    if (this.#isListening) this.#pending.push([this.#sender, topic, payload]);
    else this.#unsent.add(topic);
    this.#wake.resolve();
  }

  async sendWith(db: Knex, topic: string, payload = ""): Promise<void> {
    await db.raw("select pg_notify(?, ?)", [CHANNEL, JSON.stringify([this.#sender, topic, payload])]);
  }

  listen(topic: string, listener: (payload: string | undefined) => void): () => void {
    const listeners = this.#topics.get(topic) ?? new Listeners();
    this.#topics.set(topic, listeners);
    return listeners.add(listener);
  }

  silenceMs(): number {
    return performance.now() - this.#heardAtMs;
  }

  async claim(name: string): Promise<(() => void) | undefined> {
    const client = this.#client;
    if (!client) return undefined;
    const ask = (lockFunction: string): Promise<pg.QueryResult> =>
      this.#queries.run(() =>
        client.query(`select ${lockFunction}(hashtextextended($1, 0)) as done`, [name]),
      );
    const { rows } = await this.#availability
      .whileUp(() => ask("pg_try_advisory_lock"))
      .catch((error: unknown) => Promise.reject(databaseError(error, nameOf(this.#url))));
    return rows[0].done ? () => void ask("pg_advisory_unlock").catch(() => {}) : undefined;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const client = this.#client;
    if (client && this.#isListening) {
      const flushed = this.#notify(client, this.#pending).then(() => client.end());
      await within(HEARTBEAT_MS, flushed).catch(() => {});
    }
    client?.connection.stream.destroy();
    this.#wake.resolve();
  }

  async #run(first: pg.Client): Promise<void> {
    await this.#keep(first);
    while (!this.#isClosed) {
      try {
        await this.#keep(await this.#connect());
      } catch (error) {
        this.#client?.connection.stream.destroy();
        if (!this.#isClosed) this.#availability.markDown(awayError(error, nameOf(this.#url)));
        await setTimeout(RECONNECT_MS);
      }
    }
  }

  async #connect(): Promise<pg.Client> {
    const client = new pg.Client(connectionConfig(this.#url));
    this.#client = client;
    // The next beat fails too, and deals with it.
    client.on("error", () => this.#wake.resolve());
    client.on("notification", ({ payload }) => this.#hear(payload));
    await client.connect();
    await this.#answered(client.query(`listen ${CHANNEL}; ${END_IF_HUNG}`));
    return client;
  }

  /** Settles when the connection is gone. That alone does not mean that the server is. */
  async #keep(client: pg.Client): Promise<void> {
    this.#isListening = true;
    this.#availability.markUp();
    this.#pending = Array.from(this.#unsent, (topic) => [this.#sender, topic, null]);
    this.#unsent.clear();
    for (const listeners of this.#topics.values()) listeners.emit(undefined);
    while (this.#isListening && !this.#isClosed) await this.#beat(client);
  }

  async #beat(client: pg.Client): Promise<void> {
    const notices = this.#pending.splice(0);
    const askedAtMs = performance.now();
    this.#wake = deferred();
    try {
      await this.#answered(this.#notify(client, notices));
      this.#heardAtMs = askedAtMs;
      await within(HEARTBEAT_MS, this.#wake.promise);
    } catch {
      this.#isListening = false;
      for (const [, topic] of [...notices, ...this.#pending]) this.#unsent.add(topic);
      client.connection.stream.destroy();
    }
  }

  async #answered(query: Promise<pg.QueryResult>): Promise<void> {
    for (let beats = 0; beats < MAX_SILENT_BEATS; beats++) if (await within(HEARTBEAT_MS, query)) return;
    const silence = new Error(`it did not answer for ${(MAX_SILENT_BEATS * HEARTBEAT_MS) / 1000} s`);
    this.#availability.markDown(awayError(silence, nameOf(this.#url)));
    throw silence;
  }

  /** With nothing to send, this is the heartbeat. */
  #notify(client: pg.Client, notices: readonly Notice[]): Promise<pg.QueryResult> {
    const values = [CHANNEL, notices.map((notice) => JSON.stringify(notice))];
    return this.#queries.run(() =>
      client.query("select pg_notify($1, notice) from unnest($2::text[]) notice", values),
    );
  }

  #hear(text = ""): void {
    const [sender, topic, payload] = parseNotice(text) ?? [];
    if (topic !== undefined && sender !== this.#sender) this.#topics.get(topic)?.emit(payload ?? undefined);
  }
}

/** Any user of the database may send on the channel. */
function parseNotice(text: string): Notice | undefined {
  try {
    const notice = JSON.parse(text);
    return Array.isArray(notice) ? (notice as Notice) : undefined;
  } catch {
    return undefined;
  }
}
