import { stripVTControlCharacters } from "node:util";

/** What a terminal acts on instead of showing: controls but for tab and newline, and bidirectional overrides. */
const ACTIVE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text from a plugin, made safe for a terminal. Colour codes are dropped, and other controls spelled out. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replaceAll("\r\n", "\n").replace(ACTIVE, escaped);
}

/** The same, where a line break would pass for another row or message. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\t\n]+/g, " ");
}

/** The same JSON value, with nothing left for a terminal to act on. */
export function printableJson(json: string): string {
  // In valid JSON a bare carriage return is only spacing, and any other control is inside a string.
  return json.replaceAll("\r", "").replace(ACTIVE, escaped);
}
