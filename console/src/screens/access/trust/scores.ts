import { SOURCE_PATTERN } from "../../../../../broker/base/names.js";

/** The daemon decides who is distrusted. The console uses this to explain that, and to know when to preview it. */
export const DISTRUSTED_BELOW = 0.3;

/** A plugin, a client or a trigger, whose trust the daemon enforces. Any other entity's is only recorded. */
export function isSource(entity: string): boolean {
  return entity !== "operator" && SOURCE_PATTERN.test(entity);
}

/** Whether a change calls for the preview. A general score counts, since memory may follow it. */
export function mayDistrust(entity: string, domain: string, score: number | undefined): boolean {
  return (
    isSource(entity) &&
    ["", "general", "memory"].includes(domain) &&
    score !== undefined &&
    score < DISTRUSTED_BELOW
  );
}

export function parseScore(text: string | number | undefined): number | undefined {
  const score = String(text ?? "").trim() === "" ? Number.NaN : Number(text);
  return Number.isFinite(score) ? score : undefined;
}
