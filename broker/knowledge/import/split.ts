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

/** Yields chunks that end between paragraphs where they can, and overlap a little. */
export async function* splitText(pieces: Passage["text"]): AsyncGenerator<string> {
  let held = "";
  for await (const piece of pieces) {
    for (let start = 0; start < piece.length; start += WINDOW) {
      if (held.length >= WINDOW) {
        const text = normalizeSpace(held);
        const chunks = split(text, OPTIONS);
        // The last chunk may go on in what follows.
        held = text.slice(chunks.pop()?.start ?? text.length);
        yield* chunks.map((chunk) => chunk.text.trim());
      }
      held += piece.slice(start, start + WINDOW);
    }
  }
  yield* split(normalizeSpace(held), OPTIONS).map((chunk) => chunk.text.trim());
}

/** Normalizes line ends and shortens long gaps. A final CR is kept, since its LF may be in the next piece. */
function normalizeSpace(text: string): string {
  return text
    .replace(/\r\n|\r(?!$)/g, "\n")
    .replace(/[^\S\r\n]{80,}/g, " ")
    .replace(/[^\S\r\n]+\n/g, "\n")
    .replace(/\n{3,}/g, "\n\n");
}
