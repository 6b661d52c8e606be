import { stripVTControlCharacters } from "node:util";
import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { spellOutControls } from "../../base/controls.js";

/** Resolves once the stream has taken the data, so that a slow reader slows its source. */
function emit(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<void> {
  return new Promise((resolve) => stream.write(data, () => resolve()));
}

/** For bytes that must pass unchanged. It takes no text, which goes through `print` and `note` alone. */
export const write: (stream: NodeJS.WriteStream, data: Uint8Array) => Promise<void> = emit;

/** Prints lines of a command's result, on stdout. */
export function print(text: string): Promise<void> {
  return emit(process.stdout, `${printable(text)}\n`);
}

/** Prints a message that is not part of the result, on stderr. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

interface Table {
  readonly headings: readonly string[];
  readonly rows: readonly (readonly string[])[];
  /** Said on stderr in place of a table with no rows. */
  readonly whenEmpty: string;
}

const GAP = "  ";
/** A narrower last column would say nothing, so the row wraps instead. */
const MIN_LAST_COLUMN = 20;

/** On a terminal the last column is cut to fit, so put free text there. A pipe gets all of it. */
export async function printTable({ headings, rows, whenEmpty }: Table): Promise<void> {
  if (rows.length === 0) return note(whenEmpty);
  const { default: widthOf } = await import("string-width");
  const cells = [headings, ...rows].map((row) => row.map((cell) => oneLine(cell) || "-"));
  const widths = headings
    .slice(0, -1)
    .map((_, column) => cells.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 0));
  const taken = widths.reduce((sum, width) => sum + width + GAP.length, 0);
  const room = process.stdout.columns && Math.max(process.stdout.columns - taken, MIN_LAST_COLUMN);
  const layOut = (cell: string, column: number): string => {
    const width = widths[column];
    if (width !== undefined) return cell + " ".repeat(width - widthOf(cell));
    return room ? cutToWidth(cell, room, widthOf) : cell;
  };
  await print(cells.map((row) => row.map(layOut).join(GAP)).join("\n"));
}

function cutToWidth(text: string, width: number, widthOf: (text: string) => number): string {
  let kept = "";
  let used = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    used += widthOf(segment);
    if (used >= width) return `${kept}…`;
    kept += segment;
  }
  return text;
}

/** Lines of `label  value`, leaving out those with no value. */
export function printFields(fields: Readonly<Record<string, string | undefined>>): Promise<void> {
  const given = Object.entries(fields).flatMap(([label, value]) => (value ? [{ label, value }] : []));
  const width = Math.max(...given.map(({ label }) => label.length));
  return print(given.map(({ label, value }) => label.padEnd(width) + GAP + oneLine(value)).join("\n"));
}

/** In UTC, to the second. */
export function formatTime(time: Timestamp | undefined): string {
  return time ? timestampDate(time).toISOString().replace(/\.\d+/, "") : "";
}

/** Indents every line of a text that belongs under another. */
export function indented(text: string): string {
  return text.replace(/^(?=.)/gm, GAP);
}

/** A reader such as `head` leaves when it has enough. That is no fault, and there is no more to do. */
export function endQuietlyOnClosedPipe(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE") process.exit();
    note(`error: Cannot write the output: ${error.message}`);
    process.exit(1);
  });
  // With nobody reading the progress, the result is still wanted.
  process.stderr.on("error", () => {});
}

/** Text from a plugin, made safe for a terminal. Colour codes are dropped, and other controls spelled out. */
export function printable(text: string): string {
  return spellOutControls(stripVTControlCharacters(text).replaceAll("\r\n", "\n"));
}

/** Like `printable`, but on one line, so that the text cannot pass for another row or message. */
export function oneLine(text: string): string {
  return printable(text).replace(/[\t\n]+/g, " ");
}

/** The same JSON value, with nothing left for a terminal to act on. */
export function printableJson(json: string): string {
  // In valid JSON a bare carriage return is only spacing, and any other control is inside a string.
  return spellOutControls(json.replaceAll("\r", ""));
}
