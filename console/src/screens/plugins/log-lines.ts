import { spellOutControls } from "../../../../broker/base/controls.js";

export interface LogLine {
  /** It rises by one with each line, so a line keeps it when earlier ones are dropped. */
  readonly number: number;
  readonly text: string;
}

export const MAX_LINES = 1000;
const MAX_LINE_LENGTH = 4000;
const COLOR_CODE = /\p{Cc}\[[\d;]*m/gu;

/** Keeps the last MAX_LINES. */
export function appendLines(lines: readonly LogLine[], texts: readonly string[]): LogLine[] {
  const first = (lines.at(-1)?.number ?? 0) + 1;
  const added = texts
    .slice(-MAX_LINES)
    .map((text, index) => ({ number: first + index, text: displayed(text) }));
  return [...lines, ...added].slice(-MAX_LINES);
}

function displayed(text: string): string {
  const start = spellOutControls(text.slice(0, MAX_LINE_LENGTH).replace(COLOR_CODE, ""));
  return text.length > MAX_LINE_LENGTH ? `${start}… [cut]` : start;
}

/** A line of a plugin's log begins with its time and its stream, such as "stderr". */
export function splitLine(text: string): { timeMs: number; stream: string; message: string } | undefined {
  const [start, time = "", stream = ""] = /^(\d{4}-\S+Z) (\S+) /.exec(text) ?? [];
  const timeMs = Date.parse(time);
  return start && !Number.isNaN(timeMs) ? { timeMs, stream, message: text.slice(start.length) } : undefined;
}
