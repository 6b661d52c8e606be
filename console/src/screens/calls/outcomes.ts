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
