// The calls of each minute, summed as they end, so that a chart costs as much for a million calls as for ten.
import { randomUUID } from "node:crypto";
import type { Knex } from "knex";
import { chunks } from "./rows.js";

export const TOTALS_TABLE = "call_totals";
export const MINUTE_US = 60_000_000;
/** The middle of so narrow a bin is within 4.5% of all that it holds. Stored rows depend on this number. */
const BINS_PER_DOUBLING = 8;

export interface TotalRow {
  /** Since the epoch. */
  readonly minute: number;
  readonly id: string;
  readonly counts: string;
}

/** Calls by outcome, and a histogram of their durations. */
export class CallCounts {
  readonly outcomes = new Map<string, number>();
  readonly #bins = new Map<number, number>();

  add(outcome: string, durationUs: number): void {
    increase(this.outcomes, outcome, 1);
    if (outcome !== "refused")
      increase(this.#bins, Math.floor(BINS_PER_DOUBLING * Math.log2(Math.max(durationUs, 1))), 1);
  }

  addAll([outcomes, bins]: CountEntries): void {
    for (const [outcome, count] of outcomes) increase(this.outcomes, outcome, count);
    for (const [bin, count] of bins) increase(this.#bins, bin, count);
  }

  entries(): CountEntries {
    return [[...this.outcomes], [...this.#bins]];
  }

  /** The duration that this share of the calls did not exceed, or undefined if no call began. */
  percentileMs(share: number): number | undefined {
    const bins = [...this.#bins].sort(([a], [b]) => a - b);
    let left = Math.ceil(share * bins.reduce((sum, [, count]) => sum + count, 0));
    for (const [bin, count] of bins) {
      left -= count;
      if (left <= 0) return Number((2 ** ((bin + 0.5) / BINS_PER_DOUBLING) / 1000).toPrecision(3));
    }
    return undefined;
  }
}

/** A row's `counts` is this, as JSON. */
export type CountEntries = [outcomes: [string, number][], bins: [number, number][]];

/** One writer's share of a minute. Its row is written whole each time, so a repeated write counts nothing twice. */
export class MinuteTotal {
  readonly counts = new CallCounts();
  readonly minute: number;
  readonly #id = randomUUID();

  constructor(minute: number) {
    this.minute = minute;
  }

  toRow(): TotalRow {
    return { minute: this.minute, id: this.#id, counts: JSON.stringify(this.counts.entries()) };
  }
}

export async function saveTotals(db: Knex, rows: readonly TotalRow[]): Promise<void> {
  for (const some of chunks(rows)) await db(TOTALS_TABLE).insert(some).onConflict(["minute", "id"]).merge();
}

function increase<Key>(counts: Map<Key, number>, key: Key, by: number): void {
  counts.set(key, (counts.get(key) ?? 0) + by);
}
