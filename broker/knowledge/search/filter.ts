import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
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

export function occurrenceOf({ thread, occurredSince, occurredBefore }: OccurrenceFields): Occurrence {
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
  const scores = [...trust.sourceScores()];
  return {
    ...{ kinds, context, thread, sinceMs, beforeMs },
    hiddenSources: trust.distrustedSources(),
    sourceWeights: new Map(scores.map(([source, score]) => [source, (7 + 6 * score) / 10])),
  };
}
