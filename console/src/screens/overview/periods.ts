export interface Period {
  /** As in "the last hour". */
  readonly name: string;
  readonly bucketMinutes: number;
  readonly buckets: number;
}

export const PERIODS = {
  "1h": { name: "hour", bucketMinutes: 1, buckets: 60 },
  "6h": { name: "6 hours", bucketMinutes: 5, buckets: 72 },
  "24h": { name: "24 hours", bucketMinutes: 30, buckets: 48 },
  "7d": { name: "7 days", bucketMinutes: 180, buckets: 56 },
  "30d": { name: "30 days", bucketMinutes: 720, buckets: 60 },
} as const satisfies Record<string, Period>;

export type PeriodKey = keyof typeof PERIODS;

/** It is a multiple of the bucket, so that a bar keeps its calls as time passes. The last bucket holds now. */
export function startOf({ bucketMinutes, buckets }: Period, nowMs: number): number {
  const bucketMs = bucketMinutes * 60_000;
  return (Math.floor(nowMs / bucketMs) - buckets + 1) * bucketMs;
}
