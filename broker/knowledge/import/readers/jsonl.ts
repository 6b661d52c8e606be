import { LosslessNumber, parse } from "lossless-json";
import { messageOf } from "#sdk/errors";
import { decode, type Passage, packRecords, type TextRecord } from "./reader.js";

export function read(bytes: AsyncIterable<Uint8Array>): AsyncIterable<Passage> {
  return packRecords(records(decode(bytes)));
}

async function* records(pieces: AsyncIterable<string>): AsyncGenerator<TextRecord> {
  let line = 0;
  for await (const json of lines(pieces)) {
    line += 1;
    if (json.trim() === "") continue;
    let text: string;
    try {
      text = describe(parse(json, null, { onDuplicateKey: ({ newValue }) => newValue }), "\n");
    } catch (error) {
      throw new Error(`line ${line} is not JSON (${messageOf(error).slice(0, 200)})`);
    }
    yield { line, text };
  }
}

async function* lines(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let begun = "";
  for await (const piece of pieces) {
    const [first, ...rest] = piece.split("\n");
    begun += first;
    for (const next of rest) {
      yield begun;
      begun = next;
    }
  }
  yield begun;
}

/**
 * Writes a value without JSON's quotes and escapes, which would hide words from a search. Numbers stay as
 * written.
 */
function describe(value: unknown, separator?: string): string {
  if (typeof value !== "object" || value === null || value instanceof LosslessNumber) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => describe(item)).join(", ")}]`;
  const fields = Object.entries(value).map(([key, item]) => `${key}: ${describe(item)}`);
  return separator ? fields.join(separator) : `{${fields.join(", ")}}`;
}
