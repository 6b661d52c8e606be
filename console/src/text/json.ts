// JSON that keeps every digit. The engine's own parser does the work, so that a key such as "__proto__",
// which lossless-json drops, is shown like any other.

/** A string, a number, a word or a punctuation mark of valid JSON. */
export const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|\w+|\S/g;

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** It is random, so that no text from outside can pass for a number. */
const MARK = `number-${crypto.getRandomValues(new Uint32Array(2)).join("")}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** A number that a double would round or respell, such as 9007199254740993 or 1.10. */
export class ExactNumber {
  constructor(readonly literal: string) {}

  toString(): string {
    return this.literal;
  }

  /** Only `stringifyJson` makes a number of this again. */
  toJSON(): string {
    return MARK + this.literal;
  }
}

/** Throws a SyntaxError, as JSON.parse does. */
export function parseJson(text: string): unknown {
  return JSON.parse(withMarks(text), (_, value: unknown) => {
    const literal = markedLiteral(value);
    return literal === undefined ? value : new ExactNumber(literal);
  });
}

/** It writes ExactNumbers, marked numbers and bigints in full. */
export function stringifyJson(value: unknown, indent = 0): string {
  const text = JSON.stringify(value, (_, each) => (typeof each === "bigint" ? MARK + each : each), indent);
  return (text ?? "null").replace(MARKED, "$1");
}

/** For a library that copies plain values: a number that a double would change comes as a marked string. */
export function parseMarked(text: string): unknown {
  return JSON.parse(withMarks(text));
}

export function markedLiteral(value: unknown): string | undefined {
  return typeof value === "string" && value.startsWith(MARK) ? value.slice(MARK.length) : undefined;
}

/** The number that the text spells, marked if need be. Undefined if it spells none. */
export function markedNumber(text: string): number | string | undefined {
  if (!NUMBER.test(text)) return undefined;
  return String(Number(text)) === text ? Number(text) : MARK + text;
}

/** Why the text is not JSON, or undefined if it is. */
export function jsonProblem(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return (error as SyntaxError).message;
  }
}

/** Past this depth lines are indented no further, which keeps the output in proportion to the input. */
const MAX_INDENT = 32;

/** Changes only the white space. Text that is not JSON comes back as it is. */
export function formatJson(text: string): string {
  if (jsonProblem(text)) return text;
  let [output, depth, previous] = ["", 0, ""];
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    const [opened, closes] = [previous === "{" || previous === "[", token === "}" || token === "]"];
    depth += Number(opened) - Number(closes);
    if (opened !== closes || previous === ",") output += `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
    output += token === ":" ? ": " : token;
    previous = token;
  }
  return output;
}

function withMarks(text: string): string {
  // This throws with the position in the text as it was given.
  JSON.parse(text);
  return text.replace(JSON_TOKEN, (token) => {
    const number = markedNumber(token);
    return typeof number === "string" ? `"${number}"` : token;
  });
}
