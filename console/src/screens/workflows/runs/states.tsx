import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import type { ReactNode } from "react";
import type { Failure } from "#gen/tools";
import { fromFailure } from "#sdk/errors";
import { formatDuration } from "../../../text/format.js";
import { StateBadge, type Tone } from "../../../ui/state-badge.js";
import { Failed } from "../../../ui/states.js";

const TONES: Readonly<Record<string, Tone>> = {
  running: "busy",
  succeeded: "good",
  failed: "bad",
  blocked: "warning",
};

/** Of a run, a step or a call. */
export function toneOf(state: string): Tone {
  return TONES[state] ?? "neutral";
}

export function isUnderWay(state: string): boolean {
  return state === "queued" || state === "running";
}

export function State({ state }: { readonly state: string }): ReactNode {
  return <StateBadge tone={toneOf(state)}>{state}</StateBadge>;
}

export function FailureNote({ failure, title }: { failure: Failure | undefined; title?: string }): ReactNode {
  return failure && <Failed error={fromFailure(failure)} title={title} />;
}

/** Empty until it has ended. */
export function durationOf({ startedAt, endedAt }: { startedAt?: Timestamp; endedAt?: Timestamp }): string {
  return startedAt && endedAt ? formatDuration(timestampMs(endedAt) - timestampMs(startedAt)) : "";
}
