import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import type { CallStatsSchema, GetCallStatsRequest } from "#gen/calls";
import { rejectFields } from "../../base/schemas/fields.js";
import {
  CallCounts,
  MINUTE_US,
  MinuteTotal,
  saveTotals,
  TOTALS_TABLE,
  type TotalRow,
} from "../../store/call-totals.js";
import type { Store } from "../../store/store.js";

type CallStats = MessageInitShape<typeof CallStatsSchema>;

const MINUTE_MS = MINUTE_US / 1000;
const DEFAULT_MINUTES = 60;
const DEFAULT_BUCKETS = 60;
const MAX_BUCKETS = 1500;
/** So many are decoded in a few milliseconds, and other callers have their turn between reads. */
const ROWS_PER_READ = 500;
/** The start of the year 9999, which a Timestamp can still show. */
const LAST_MINUTE = Date.UTC(9999, 0) / MINUTE_MS;

/** Counts this broker's calls as they end. */
export class RunningTotals {
  #current: MinuteTotal | undefined;
  readonly #unsaved = new Set<MinuteTotal>();

  add(atUs: number, outcome: string, durationUs: number): void {
    const minute = Math.floor(atUs / MINUTE_US);
    if (this.#current?.minute !== minute) this.#current = new MinuteTotal(minute);
    this.#current.counts.add(outcome, durationUs);
    this.#unsaved.add(this.#current);
  }

  async save(store: Store): Promise<void> {
    const totals = [...this.#unsaved];
    if (totals.length === 0) return;
    const rows = totals.map((total) => total.toRow());
    this.#unsaved.clear();
    try {
      await store.write((db) => saveTotals(db, rows));
    } catch (error) {
      for (const total of totals) this.#unsaved.add(total);
      throw error;
    }
  }
}

export async function callStats(
  store: Store,
  request: GetCallStatsRequest,
  signal: AbortSignal,
): Promise<{ buckets: CallStats[]; total: CallStats }> {
  const { start, end, width } = spanOf(request);
  const buckets = Array.from({ length: Math.ceil((end - start) / width) }, () => new CallCounts());
  const total = new CallCounts();
  for (let after: Pick<TotalRow, "minute" | "id"> | undefined = { minute: start, id: "" }; after; ) {
    signal.throwIfAborted();
    const key: [number, string] = [after.minute, after.id];
    const rows: TotalRow[] = await store.read((db) =>
      db(TOTALS_TABLE)
        .whereRaw("(minute, id) > (?, ?)", key)
        .where("minute", "<", end)
        .orderBy(["minute", "id"])
        .limit(ROWS_PER_READ),
    );
    for (const row of rows) buckets[Math.floor((row.minute - start) / width)]?.addAll(JSON.parse(row.counts));
    after = rows[ROWS_PER_READ - 1];
  }
  for (const bucket of buckets) total.addAll(bucket.entries());
  return {
    buckets: buckets.map((counts, index) =>
      describe(counts, start + index * width, Math.min(start + (index + 1) * width, end)),
    ),
    total: describe(total, start, end),
  };
}

/** In minutes since the epoch. */
function spanOf({
  since,
  until,
  bucketMinutes,
}: GetCallStatsRequest): Record<"start" | "end" | "width", number> {
  const minuteOf = (time: Timestamp): number => timestampMs(time) / MINUTE_MS;
  // The present minute counts even in its first millisecond.
  const end = until ? Math.ceil(minuteOf(until)) : Math.floor(Date.now() / MINUTE_MS) + 1;
  const start = since ? Math.floor(minuteOf(since)) : Math.max(end - DEFAULT_MINUTES, 0);
  const width = bucketMinutes || Math.ceil((end - start) / DEFAULT_BUCKETS);
  const count = Math.ceil((end - start) / width);
  const outOfRange = (minute: number): string | false =>
    (minute < 0 || minute > LAST_MINUTE) && "must be in the years 1970 to 9998";
  rejectFields({
    since: outOfRange(start) || (start >= end && "must be before until"),
    until: outOfRange(end),
    bucket_minutes:
      start < end && count > MAX_BUCKETS && `makes ${count} buckets, and the limit is ${MAX_BUCKETS}`,
  });
  return { start, end, width };
}

function describe(counts: CallCounts, start: number, end: number): CallStats {
  const outcomes = [...counts.outcomes];
  return {
    since: timestampFromMs(start * MINUTE_MS),
    until: timestampFromMs(end * MINUTE_MS),
    calls: BigInt(outcomes.reduce((sum, [, count]) => sum + count, 0)),
    outcomes: Object.fromEntries(outcomes.map(([outcome, count]) => [outcome, BigInt(count)])),
    p50Ms: counts.percentileMs(0.5),
    p95Ms: counts.percentileMs(0.95),
    p99Ms: counts.percentileMs(0.99),
  };
}
