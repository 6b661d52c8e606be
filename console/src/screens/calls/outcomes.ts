import type { CallRecord } from "#gen/calls";
import { Reason } from "#sdk/reasons";
import { formatDuration } from "../../text/format.js";
import type { Tone } from "../../ui/state-badge.js";

export const OUTCOMES = ["ok", "failed", "timeout", "cancelled", "refused", "unfinished"] as const;

export type Outcome = (typeof OUTCOMES)[number];

const TONES: Readonly<Record<Outcome, Tone>> = {
  ok: "good",
  failed: "bad",
  timeout: "bad",
  cancelled: "neutral",
  refused: "warning",
  unfinished: "busy",
};

export function toneOf(outcome: string): Tone {
  return TONES[outcome as Outcome] ?? "neutral";
}

/** A refused call never began, and an unfinished one has no end yet. */
export function hasDuration({ outcome }: { readonly outcome: string }): boolean {
  return outcome !== "refused" && outcome !== "unfinished";
}

/** False for a call that was refused because there was no such tool. */
export function namesTool({ outcome, reason }: Pick<CallRecord, "outcome" | "reason">): boolean {
  return outcome !== "refused" || reason !== Reason.ToolNotFound;
}

/** What a row shows under "Took". */
export function durationOf(call: CallRecord): string {
  return hasDuration(call) ? formatDuration(call.durationMs) : "–";
}
