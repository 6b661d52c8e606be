import type { Knex } from "knex";
import type { Logger } from "pino";
import type { Limits } from "../../base/config/limits.js";
import { dropEventsUntil, lastSequence } from "../../store/events.js";
import type { Store } from "../../store/store.js";

interface RetentionDeps {
  readonly store: Store;
  readonly limits: Limits;
  readonly log: Logger;
  /** Events after this sequence have yet to be dealt with, and so do not leave for their age alone. */
  neededAfter(): number;
}

const INTERVAL_MS = 1000;
/** A log that nobody writes to is looked at this seldom, unless its events live shorter. */
const IDLE_INTERVAL_MS = 60_000;
/** The log is cut to this share of its limit, so that it need not be cut again at the next write. */
const KEPT_SHARE = 0.9;
const ROWS_PER_WRITE = 1000;

/** Keeps the log within limits.max_event_age and limits.max_event_bytes. Gives the function that stops it. */
export function keepTrimmingEvents({ store, limits, log, neededAfter }: RetentionDeps): () => Promise<void> {
  let counted = { bytes: 0, until: 0 };
  let trimming: Promise<void> | undefined;
  let dueAtMs = 0;
  let isStopped = false;

  async function trim(): Promise<void> {
    const added = await store.read((db) => sizeAfter(db, counted.until));
    counted = { bytes: counted.bytes + added.bytes, until: added.until };
    // Another broker may have dropped some of what was counted.
    if (counted.bytes > limits.maxEventBytes) counted = await store.read((db) => sizeAfter(db, 0));
    const keptBytes = counted.bytes > limits.maxEventBytes ? limits.maxEventBytes * KEPT_SHARE : Infinity;
    // Most passes drop nothing, and read one row.
    for (let limit = 1; !isStopped; limit = ROWS_PER_WRITE) {
      const oldest: { sequence: number; bytes: number; created_at: number }[] = await store.read((db) =>
        db("events").orderBy("sequence").limit(limit).select("sequence", "bytes", "created_at"),
      );
      let until = 0;
      for (const { sequence, bytes, created_at } of oldest) {
        const isOld = created_at < Date.now() - limits.maxEventAgeMs && sequence <= neededAfter();
        if (!isOld && counted.bytes <= keptBytes) break;
        counted.bytes -= bytes;
        until = sequence;
      }
      if (until === 0) return;
      await store.write((db) => dropEventsUntil(db, until));
    }
  }

  const stopListening = store.onCommit(() => {
    dueAtMs = 0;
  });
  const timer = setInterval(() => {
    if (trimming || Date.now() < dueAtMs) return;
    dueAtMs = Date.now() + Math.min(IDLE_INTERVAL_MS, limits.maxEventAgeMs);
    trimming = trim()
      .catch((err: unknown) => log.warn({ err }, "events_not_trimmed"))
      .finally(() => {
        trimming = undefined;
      });
  }, INTERVAL_MS).unref();
  return async () => {
    isStopped = true;
    clearInterval(timer);
    stopListening();
    await trimming;
  };
}

async function sizeAfter(db: Knex, sequence: number): Promise<{ bytes: number; until: number }> {
  const { bytes, until } = await db("events")
    .where("sequence", ">", sequence)
    .where("sequence", "<=", await lastSequence(db))
    .sum({ bytes: "bytes" })
    .max({ until: "sequence" })
    .first<{ bytes: number | null; until: number | null }>();
  return { bytes: Number(bytes), until: Number(until ?? sequence) };
}
