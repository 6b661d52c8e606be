import { decodeStream, NotTextError } from "#decode";
import type { ReadOptions } from "../options.js";

/** Where a passage begins in its file, counted from 1, for the formats that can say. */
export interface Place {
  readonly page?: number;
  readonly line?: number;
}

/** Continuous text, in pieces that may end anywhere. No chunk spans two passages. */
export interface Passage {
  readonly place: Place;
  readonly text: AsyncIterable<string> | Iterable<string>;
  /** The text has the file's own line breaks, so each chunk can be given the line where it begins. */
  readonly keepsLines?: boolean;
  /** How much of the file is done, from 0 to 1, for a reader that takes all of the bytes at once. */
  readonly fraction?: number;
}

export interface Reading extends ReadOptions {
  readonly maxUnpackedBytes: number;
  /** Takes a sentence for the user about what was left out or decided. */
  warn(message: string): void;
}

/** They are kept with the document, and sent whenever it is listed. */
export const MAX_WARNINGS = 20;
export const MAX_WARNING_LENGTH = 400;

export class UnpacksTooLargeError extends Error {}

/** The message of what a reader throws completes the sentence "Cannot import <name>: ". */
export type Reader = (bytes: AsyncIterable<Uint8Array>, reading: Reading) => AsyncIterable<Passage>;

export async function* readText(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  yield { place: {}, keepsLines: true, text: textOf(bytes, reading) };
}

export async function* textOf(
  bytes: AsyncIterable<Uint8Array>,
  { encoding }: ReadOptions,
  { isMarkup = false } = {},
): AsyncGenerator<string> {
  try {
    for await (const text of decodeStream(bytes, { encoding, isMarkup })) {
      // Apart from their NUL bytes, UTF-16 and many binary files are valid UTF-8.
      if (text.includes("\0")) {
        throw new Error(
          "it holds NUL bytes, so it is not UTF-8 text. If it is UTF-16, give --encoding utf-16le",
        );
      }
      yield text;
    }
  } catch (error) {
    if (!(error instanceof NotTextError)) throw error;
    throw new Error(`${error.message}. Name its encoding with --encoding, such as windows-1252 or shift_jis`);
  }
}

/** Yields whole lines with their line breaks, as many at a time as have arrived. */
export async function* linesOf(pieces: AsyncIterable<string>): AsyncGenerator<string[]> {
  let begun = "";
  for await (const piece of pieces) {
    begun += piece;
    if (!/[\r\n]/.test(piece)) continue;
    // The last line is held back even if it ends in a CR, since an LF may follow.
    const lines = begun.split(/(?<=\n|\r(?!\n))/);
    begun = lines.pop() ?? "";
    yield lines;
  }
  yield begun.split(/(?<=\n|\r(?!\n))/);
}

export async function wholeText(pieces: AsyncIterable<string>): Promise<string> {
  let text = "";
  for await (const piece of pieces) text += piece;
  return text;
}

/** Returns only the text's line breaks, to stand in its place without moving the lines after it. */
export function lineBreaksOf(text: string): string {
  return text.replace(/[^\r\n]+/g, "");
}

export interface TextRecord {
  readonly line: number;
  readonly text: string;
}

const PASSAGE_CHARACTERS = 1000;

/** Joins short records into passages, so that each record stays whole and no chunk is only a few words. */
export async function* packRecords(
  records: AsyncIterable<TextRecord> | Iterable<TextRecord>,
  title = "",
): AsyncGenerator<Passage> {
  let line = 0;
  let text = "";
  for await (const record of records) {
    if (text && text.length + record.text.length > PASSAGE_CHARACTERS) {
      yield { place: { line }, text: [title, text] };
      text = "";
    }
    if (text) text += `\n\n${record.text}`;
    else ({ line, text } = record);
  }
  if (text) yield { place: { line }, text: [title, text] };
}
