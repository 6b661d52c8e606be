import { split } from "llm-splitter";
import type { Passage } from "./readers/reader.js";

/**
 * A chunk's size is counted in words. Every 40 characters of a longer word count as one, as does each
 * character of these scripts.
 */
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}";
const WORD = new RegExp(`[${UNSPACED}]|[^\\s${UNSPACED}]{1,40}`, "gu");

const OPTIONS = {
  chunkSize: 200,
  chunkOverlap: 20,
  chunkStrategy: "paragraph",
  splitter: (text: string): string[] => text.match(WORD) ?? [],
} as const;

/** The splitter holds an object for each word, so it is given this much at a time. */
const WINDOW = 64 * 1024;

export interface Split {
  readonly text: string;
  /** The line of the whole text on which it begins, counted from 1. */
  readonly line: number;
}

/** Yields chunks that end between paragraphs where they can, and overlap a little. */
export async function* splitText(pieces: Passage["text"]): AsyncGenerator<Split> {
  let held = "";
  const lines = new LineNumbers();

  function* release(isLast: boolean): Generator<Split> {
    const text = normalizeSpace(held);
    const chunks = split(text, OPTIONS);
    // The last chunk may go on in what follows.
    const rest = (isLast ? undefined : chunks.pop()?.start) ?? text.length;
    let at = 0;
    for (const chunk of chunks) {
      lines.pass(text.slice(at, chunk.start));
      at = chunk.start;
      yield { text: chunk.text.trim(), line: lines.current };
    }
    lines.pass(text.slice(at, rest));
    held = text.slice(rest);
  }

  for await (const piece of pieces) {
    for (let start = 0; start < piece.length; start += WINDOW) {
      if (held.length >= WINDOW) yield* release(false);
      const part = piece.slice(start, start + WINDOW);
      held += part;
      lines.add(part);
    }
  }
  yield* release(true);
}

/** Knows the numbers of the lines that are not blank, which are the ones that normalizeSpace keeps. */
class LineNumbers {
  readonly #ahead: number[] = [];
  #line = 1;
  #isBlank = true;
  #endsInCr = false;
  #hasPassedText = false;

  /** Takes the next part of the text as it was written. */
  add(part: string): void {
    const text = this.#endsInCr ? part.replace(/^\n/, "") : part;
    this.#endsInCr = part.endsWith("\r");
    for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
      if (index > 0) [this.#line, this.#isBlank] = [this.#line + 1, true];
      if (!this.#isBlank || line.trim() === "") continue;
      this.#isBlank = false;
      this.#ahead.push(this.#line);
    }
  }

  /** Moves on over the next part of the normalized text. */
  pass(part: string): void {
    let ended = 0;
    for (const [index, line] of part.split(/[\r\n]/).entries()) {
      if (index > 0 && this.#hasPassedText) [ended, this.#hasPassedText] = [ended + 1, false];
      this.#hasPassedText ||= line.trim() !== "";
    }
    this.#ahead.splice(0, ended);
  }

  get current(): number {
    return this.#ahead[0] ?? this.#line;
  }
}

/** Normalizes line ends and shortens long gaps. A final CR is kept, since its LF may be in the next piece. */
function normalizeSpace(text: string): string {
  return text
    .replace(/\r\n|\r(?!$)/g, "\n")
    .replace(/[^\S\r\n]{80,}/g, " ")
    .replace(/[^\S\r\n]+\n/g, "\n")
    .replace(/\n{3,}/g, "\n\n");
}
