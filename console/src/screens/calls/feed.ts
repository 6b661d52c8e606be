import type { CallRecord, CallRecords } from "#gen/calls";

/** The calls that one connection has brought. */
export interface Feed {
  /** The newest first. */
  readonly calls: readonly CallRecord[];
  /** Leads to the calls before these. Empty if there are none. */
  readonly pageToken: string;
  /** Dropping its oldest calls would leave a gap before `pageToken`, so a full feed has to begin again. */
  readonly isFull: boolean;
}

export const MAX_FEED_CALLS = 2000;

type Batch = Pick<CallRecords, "calls" | "nextPageToken">;

export function startFeed({ calls, nextPageToken }: Batch): Feed {
  return { calls: calls.toReversed(), pageToken: nextPageToken, isFull: false };
}

export function extendFeed(feed: Feed, batch: Batch): Feed {
  if (feed.isFull) return feed;
  const calls = joinCalls(batch.calls.toReversed(), feed.calls);
  return { ...feed, calls, isFull: calls.length >= MAX_FEED_CALLS };
}

/** A call that was unfinished comes again when it ends, and only the newer record stays. */
export function joinCalls(newer: readonly CallRecord[], older: readonly CallRecord[]): CallRecord[] {
  const ids = new Set(newer.map(({ id }) => id));
  return [...newer, ...older.filter(({ id }) => !ids.has(id))];
}

/** How many calls have ended in `live` that had not in `shown`. */
export function countNew(live: Feed, shown: Feed): number {
  if (live === shown) return 0;
  const outcomes = new Map(shown.calls.map(({ id, outcome }) => [id, outcome]));
  return live.calls.filter(({ id, outcome }) => outcomes.get(id) !== outcome).length;
}
