import { type Timestamp, timestampFromDate } from "@bufbuild/protobuf/wkt";
import { Code, TenonError } from "../errors.js";

/** Narrows a read to a thread, a period or both. What has no `occurredAt` occurred when it was written. */
export interface OccurrenceFilter {
  thread?: string;
  /** Inclusive. */
  occurredSince?: Date;
  /** Exclusive. */
  occurredBefore?: Date;
}

interface Period {
  occurredSince: Timestamp | undefined;
  occurredBefore: Timestamp | undefined;
}

/** A filter's times, as a request holds them. */
export function periodOf({ occurredSince, occurredBefore }: OccurrenceFilter): Period {
  return {
    occurredSince: timestampOf("occurredSince", occurredSince),
    occurredBefore: timestampOf("occurredBefore", occurredBefore),
  };
}

export function timestampOf(option: string, date: Date | undefined): Timestamp | undefined {
  if (date === undefined || date === null) return undefined;
  const year = typeof date.getUTCFullYear === "function" ? date.getUTCFullYear() : Number.NaN;
  if (year >= 1 && year <= 9999) return timestampFromDate(date);
  throw new TenonError(Code.InvalidArgument, `${option} must be a valid Date in the years 1 to 9999`);
}
