import { Code, type SearchOptions, TenonError } from "tenon-sdk";
import { text } from "../schemas.js";

/** The inputs that narrow a search to a thread or a period. */
export const OCCURRENCE = {
  thread: text("Only what is in this thread"),
  occurred_since: text("Only what happened at or after this ISO 8601 date or time"),
  occurred_before: text("Only what happened before this ISO 8601 date or time"),
} as const;

interface Occurrence {
  readonly thread?: string;
  readonly occurred_since?: string;
  readonly occurred_before?: string;
}

export function occurrenceOf(
  input: Occurrence,
): Pick<SearchOptions, "thread" | "occurredSince" | "occurredBefore"> {
  return {
    thread: input.thread,
    occurredSince: parseTime("occurred_since", input.occurred_since),
    occurredBefore: parseTime("occurred_before", input.occurred_before),
  };
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:\d\d)?)?$/i;

/** A time with no offset is in UTC, since the caller cannot know the daemon's zone. */
export function parseTime(key: string, given: string | undefined): Date | undefined {
  if (given === undefined) return undefined;
  const [, day, clock = "00:00", offset = "Z"] = ISO_TIME.exec(given) ?? [];
  const time = new Date(day ? `${day}T${clock}${offset}` : Number.NaN);
  // Date would take 30 February for a day in March.
  if (time.getUTCFullYear() >= 1 && new Date(`${day}T00:00Z`).toISOString().startsWith(`${day}T`))
    return time;
  const message = "must be an ISO 8601 date or time, such as 2023-05-08 or 2023-05-08T14:30:00+02:00";
  throw new TenonError(Code.InvalidArgument, `${key} ${message}`, {
    violations: [{ path: `/${key}`, message }],
  });
}
