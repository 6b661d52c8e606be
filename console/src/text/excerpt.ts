import { spellOutControls } from "../../../broker/base/controls.js";

/** Text from outside, with the characters that would reorder a line spelled out. */
export function readable(text: string): string {
  return spellOutControls(text.replaceAll("\r\n", "\n"));
}

/** The start of a text on one line. A row that held a whole memory would have to lay out a megabyte. */
export function excerpt(text: string, length = 300): string {
  const start = text.slice(0, length).replace(/\p{Surrogate}$/u, "");
  return readable(start.replace(/\s+/g, " ").trim()) + (text.length > length ? "…" : "");
}
