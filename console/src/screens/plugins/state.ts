import type { PluginStatus } from "#gen/admin";
import { readable } from "../../text/excerpt.js";
import type { Tone } from "../../ui/state-badge.js";

const TONES: Readonly<Record<string, Tone>> = {
  active: "good",
  starting: "busy",
  stopping: "busy",
  restarting: "warning",
  failed: "bad",
};

/** One word for the state and the health of a plugin or a replica. */
export function stateOf({ state, health }: Pick<PluginStatus, "state" | "health">): {
  word: string;
  tone: Tone;
} {
  if (state === "active" && health?.healthy === false) return { word: "unhealthy", tone: "warning" };
  return { word: state === "available" ? "not loaded" : state, tone: TONES[state] ?? "neutral" };
}

/** What is wrong with it, the worst first. */
export function problemsOf({ state, reason, health, replicas, warnings }: PluginStatus): string[] {
  const problems = [
    reason,
    state === "active" && health?.healthy === false ? health.message || "Its health check fails" : "",
    ...replicas.map((each) =>
      each.reason && !reason.startsWith(each.reason) ? `Replica ${each.number}: ${each.reason}` : "",
    ),
    ...warnings,
  ];
  return [...new Set(problems)].filter(Boolean).map(readable);
}

export function originOf({ origin, installed, path }: PluginStatus): string {
  return origin === "builtin" ? "Built in" : (installed?.origin ?? path);
}
