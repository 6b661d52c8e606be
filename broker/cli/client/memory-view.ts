// How the memory and trust commands show a memory in one line.
import type { Memory, MemorySummary } from "#gen/memory";
import { mainText } from "../../base/memory-text.js";

/** Puts before the text the marks that apply. */
export function marked(text: string, marks: Readonly<Record<string, boolean>>): string {
  const names = Object.keys(marks).filter((name) => marks[name]);
  return names.length > 0 ? `[${names.join(", ")}] ${text}` : text;
}

export function memoryText(
  { record, suspect, supersededBy, disputedBy }: Memory,
  more: Record<string, boolean> = {},
): string {
  const marks = { ...more, superseded: supersededBy.length > 0, disputed: disputedBy.length > 0, suspect };
  return marked(record ? mainText(record) : "", marks);
}

export function summaryText({ content, hidden, superseded, suspect }: MemorySummary): string {
  return marked(content, { hidden, superseded, suspect });
}
