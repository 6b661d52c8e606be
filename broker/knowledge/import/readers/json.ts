import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import {
  linesOf,
  type Passage,
  packRecords,
  type Reading,
  type TextRecord,
  textOf,
  wholeText,
} from "./reader.js";

/** A larger object or list becomes a record for each of its members. */
const RECORD_CHARACTERS = 1000;
/** Each record repeats its path, so a long one would multiply the file. */
const MAX_PATH_LENGTH = 200;

export function readJsonLines(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncIterable<Passage> {
  return packRecords(lineRecords(textOf(bytes, reading)));
}

async function* lineRecords(pieces: AsyncIterable<string>): AsyncGenerator<TextRecord> {
  let line = 0;
  for await (const lines of linesOf(pieces)) {
    for (const written of lines) {
      line += 1;
      const json = withNumbersQuoted(written);
      const root = treeOf(json, () => line, "For one value over several lines, give --format json");
      if (root) yield { line, text: describe(plainValue(root, json), "\n") };
    }
  }
}

export async function* readJson(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  const json = withNumbersQuoted(await wholeText(textOf(bytes, reading)));
  const lineAt = lineCounter(json);
  const root = treeOf(json, lineAt, "For a value on each line, give --format jsonl");

  function* records(node: Node, path: string): Generator<TextRecord> {
    const isSplit = node.length > RECORD_CHARACTERS || (node === root && node.type === "array");
    if (!node.children || !isSplit) {
      const text = describe(plainValue(node, json), "\n");
      const gap = node.type === "object" ? "\n" : " ";
      yield { line: lineAt(node.offset), text: path ? `${path}:${gap}${text}` : text };
      return;
    }
    for (const child of node.children) {
      const [key, value] = child.type === "property" ? (child.children ?? []) : [undefined, child];
      const inner = key ? `${path}${path && "."}${key.value}`.slice(-MAX_PATH_LENGTH) : path;
      if (value) yield* records(value, inner);
    }
  }
  if (root) yield* packRecords(records(root, ""));
}

/** Python writes NaN and Infinity, which JSON lacks. */
function withNumbersQuoted(json: string): string {
  if (!/NaN|Infinity/.test(json)) return json;
  return json.replace(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|(NaN|-?Infinity)/g, (all, word) =>
    word ? `"${word}"` : all,
  );
}

/** It takes comments and trailing commas, as settings files have them. `hint` is for a file of the other format. */
function treeOf(json: string, lineAt: (offset: number) => number, hint: string): Node | undefined {
  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(json, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    throw error instanceof RangeError ? new Error("its values are nested too deep") : error;
  }
  const [first] = errors;
  if (!first) return root;
  const code = printParseErrorCode(first.error);
  const cause = code.replace(/\B[A-Z]/g, " $&").toLowerCase();
  const mayBeOther = code === "EndOfFileExpected" || /^\s*[[{]\s*$/.test(json);
  throw new Error(`line ${lineAt(first.offset)} is not JSON (${cause})${mayBeOther ? `. ${hint}` : ""}`);
}

/** Returns a function from an offset to its line. The offsets that it is given must not fall. */
function lineCounter(text: string): (offset: number) => number {
  const breaks = text.matchAll(/\r\n?|\n/g);
  let next = breaks.next();
  let line = 1;
  return (offset) => {
    for (; !next.done && next.value.index < offset; next = breaks.next()) line += 1;
    return line;
  };
}

function plainValue(node: Node, json: string): unknown {
  const { type, offset, length, children = [] } = node;
  if (type === "number") return json.slice(offset, offset + length);
  if (type === "array") return children.map((child) => plainValue(child, json));
  if (type !== "object") return node.value;
  return Object.fromEntries(
    children.map(({ children: [key, value] = [] }) => [key?.value, value && plainValue(value, json)]),
  );
}

/**
 * Writes a value without JSON's quotes and escapes, which would hide words from a search. Numbers stay as
 * written.
 */
function describe(value: unknown, separator?: string): string {
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => describe(item)).join(", ")}]`;
  const fields = Object.entries(value).map(([key, item]) => `${key}: ${describe(item)}`);
  return separator ? fields.join(separator) : `{${fields.join(", ")}}`;
}
