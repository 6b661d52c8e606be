// The table of events. On PostgreSQL, writes of different scopes may commit out of the order of their sequences.
// So no read goes past `lastSequence`, which waits for those that are under way, and a cursor skips none.
import type { Knex } from "knex";
import { AWAIT_EVENTS, announceEvents } from "./postgres/locks.js";
import { firstThatFit, insertQuickly, isSqlite, type Sized } from "./rows.js";
import { readSetting, writeSetting } from "./settings.js";

/** The triggered runs that led to a request or an event. */
export interface Firing {
  /** Names the first event, time or delivery. */
  readonly root: string;
  /** How many runs there are since then, each set off by the one before. */
  readonly depth: number;
  /** The sources of their events. The first of them pays, and the least trusted sets the trust. */
  readonly sources: readonly string[];
}

/** Who made something happen, and what led them to. */
export interface Origin {
  readonly source: string;
  readonly onBehalfOf?: readonly string[] | undefined;
  readonly firing?: Firing | undefined;
}

export interface NewEvent {
  readonly type: string;
  readonly origin: Origin;
  readonly stack: string | null;
  /** A JSON object, or its text. */
  readonly data: object | string;
  /** The sources of what it tells of. Distrust of any of them hides it, as that of its own source does. */
  readonly hiddenWith?: readonly string[] | undefined;
}

export interface StoredEvent extends Omit<NewEvent, "data"> {
  readonly sequence: number;
  readonly createdAtMs: number;
  readonly dataJson: string;
}

interface Row extends Sized {
  readonly type: string;
  readonly source: string;
  readonly stack: string | null;
  readonly created_at: number;
  readonly context: string | null;
  readonly data: string | null;
}

export const EVENTS_DROPPED = "events_dropped_until";
/** What a row takes besides its text. */
const ROW_BYTES = 96;
const ROWS_PER_READ = 500;
const SMALL_BYTES = 8192;
const NO_CONTEXT = {};

/** Call it within the write that makes the change, and late in it, since readers wait from then on. */
export async function recordEvents(db: Knex, events: readonly NewEvent[]): Promise<void> {
  const now = Date.now();
  const rows = events.map(({ type, origin: { source, onBehalfOf, firing }, stack, data, hiddenWith }) => {
    const text = typeof data === "string" ? data : JSON.stringify(data);
    const hasContext = firing || onBehalfOf?.length || hiddenWith?.length;
    const context = hasContext ? JSON.stringify({ onBehalfOf, firing, hiddenWith }) : null;
    const bytes = ROW_BYTES + Buffer.byteLength(text) + (context?.length ?? 0);
    return { type, source, stack, created_at: now, bytes, context, data: text };
  });
  if (rows.length > 0 && !isSqlite(db)) await announceEvents(db);
  await insertQuickly(db, "events", rows);
}

/** That of the newest event, or 0. No event will come before it. */
export async function lastSequence(db: Knex): Promise<number> {
  const newest = db("events").max({ last: "sequence" });
  if (!isSqlite(db)) newest.select(db.raw(AWAIT_EVENTS));
  const { last } = await newest.first<{ last: number | null }>();
  return last === null ? droppedUntil(db) : Number(last);
}

/** The events up to this sequence have left the log. */
export async function droppedUntil(db: Knex): Promise<number> {
  return Number((await readSetting(db, EVENTS_DROPPED)) ?? 0);
}

/** The newest events go with their stack, and a reader's cursor may still be among them. */
export const EVENTS_REACHED = "events_reached";

/** The next events on one side of a sequence, the nearest first, as many as are read at once. */
export async function readEvents(db: Knex, side: ">" | "<", sequence: number): Promise<StoredEvent[]> {
  const next = db("events")
    .where("sequence", side, sequence)
    .orderBy("sequence", side === ">" ? "asc" : "desc");
  if (side === ">" && !isSqlite(db)) next.where("sequence", "<=", await lastSequence(db));
  // Most events are small, and come with the query that learns their sizes.
  const small = db.raw(`case when bytes <= ${SMALL_BYTES} then data end as data`);
  const first = firstThatFit<Row>(
    await next
      .clone()
      .select({ id: "sequence" }, "type", "source", "stack", "created_at", "bytes", "context", small)
      .limit(ROWS_PER_READ),
  );
  const rows: Row[] = first.some(({ data }) => data === null)
    ? await next.select({ id: "sequence" }, "*").limit(first.length)
    : first;
  return rows.map(({ id, type, source, stack, created_at, context, data }): StoredEvent => {
    const { hiddenWith, onBehalfOf, firing } = context ? JSON.parse(context) : NO_CONTEXT;
    return {
      sequence: Number(id),
      type,
      origin: { source, onBehalfOf, firing },
      stack,
      createdAtMs: Number(created_at),
      dataJson: data ?? "",
      hiddenWith,
    };
  });
}

export async function dropEventsUntil(db: Knex, sequence: number): Promise<void> {
  await db("events").where("sequence", "<=", sequence).delete();
  await writeSetting(db, EVENTS_DROPPED, Math.max(sequence, await droppedUntil(db)));
}
