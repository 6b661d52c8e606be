import { stripVTControlCharacters } from "node:util";
import { spellOutControls } from "../base/controls.js";

/** Text from a plugin, made safe for a terminal. Colour codes are dropped, and other controls spelled out. */
export function printable(text: string): string {
  return spellOutControls(stripVTControlCharacters(text).replaceAll("\r\n", "\n"));
}

/** The same, where a line break would pass for another row or message. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\t\n]+/g, " ");
}

/** The same JSON value, with nothing left for a terminal to act on. */
export function printableJson(json: string): string {
  // In valid JSON a bare carriage return is only spacing, and any other control is inside a string.
  return spellOutControls(json.replaceAll("\r", ""));
}
