import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { ReadCallLogRequest } from "#gen/calls";
import type { Outcome } from "./outcomes.js";

/** As it is in the URL. The times are in ISO 8601. */
export interface Filter {
  readonly tool?: string | undefined;
  readonly caller?: string | undefined;
  readonly outcome?: Outcome | undefined;
  readonly since?: string | undefined;
  readonly until?: string | undefined;
}

export type FilterRequest = Pick<ReadCallLogRequest, keyof Filter>;

export const NO_FILTER: Filter = {
  tool: undefined,
  caller: undefined,
  outcome: undefined,
  since: undefined,
  until: undefined,
};

export function isFiltered({ tool, caller, outcome, since, until }: Filter): boolean {
  return Boolean(tool || caller || outcome || since || until);
}

export function requestOf({ tool = "", caller = "", outcome, since, until }: Filter): FilterRequest {
  return {
    // Every tool's id has a dot, so bare words are looked for within the ids.
    tool: /^[^.*]+$/.test(tool) ? `*${tool.replace(/\s+/g, "*")}*` : tool,
    caller,
    outcome: outcome ?? "",
    since: timestampOf(since),
    until: timestampOf(until),
  };
}

function timestampOf(instant: string | undefined): Timestamp | undefined {
  return instant ? timestampFromMs(Date.parse(instant)) : undefined;
}

/** The value of a datetime-local input, which is in the browser's zone. */
export function toLocalTime(instant: string | undefined): string {
  if (!instant) return "";
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19) ?? "";
}

export function fromLocalTime(local: string): string | undefined {
  return new Date(local).toJSON() ?? undefined;
}
