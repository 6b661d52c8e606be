import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { type FieldSchema, fieldChecker, LABEL } from "../../base/schemas/fields.js";
import type { Trust } from "../../policy/trust/trust.js";
import type { DocumentFilter, Occurrence } from "../../store/document-filter.js";

/** What a caller narrows a search to. */
export interface Scope extends Occurrence {
  /** Empty means all. */
  readonly kinds: readonly string[];
  readonly context: string | undefined;
}

interface OccurrenceFields {
  readonly thread?: string | undefined;
  readonly occurredSince?: Timestamp | undefined;
  readonly occurredBefore?: Timestamp | undefined;
}

/** For the value that `timestampField` gives. A Timestamp has no JSON form outside these years. */
export const TIMESTAMP: FieldSchema = {
  minimum: Date.parse("0001-01-01T00:00:00Z") / 1000,
  maximum: Date.parse("9999-12-31T23:59:59Z") / 1000,
  message: "must be a time in the years 1 to 9999",
};

export function timestampField(time: Timestamp | undefined): number | undefined {
  return time && (time.nanos >= 0 && time.nanos < 1e9 ? Number(time.seconds) : Number.NaN);
}

const checkOccurrence = fieldChecker<Record<keyof OccurrenceFields, unknown>>({
  thread: LABEL,
  occurredSince: TIMESTAMP,
  occurredBefore: TIMESTAMP,
});

/** Throws unless the fields are valid. */
export function occurrenceOf({ thread, occurredSince, occurredBefore }: OccurrenceFields): Occurrence {
  checkOccurrence({
    thread,
    occurredSince: timestampField(occurredSince),
    occurredBefore: timestampField(occurredBefore),
  });
  return {
    thread,
    sinceMs: occurredSince && timestampMs(occurredSince),
    beforeMs: occurredBefore && timestampMs(occurredBefore),
  };
}

/** Adds to the caller's scope what trust hides, and how it weighs the rest. */
export function documentFilter(
  trust: Trust,
  { kinds, context, thread, sinceMs, beforeMs }: Scope,
): DocumentFilter {
  const scores = trust.sourceScores();
  return {
    ...{ kinds, context, thread, sinceMs, beforeMs },
    hiddenSources: trust.distrustedSources(),
    sourceScores: scores,
    sourceWeights: new Map([...scores].map(([source, score]) => [source, (7 + 6 * score) / 10])),
  };
}
