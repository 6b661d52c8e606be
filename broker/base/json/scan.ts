import { closingQuote } from "#sdk/json-places";
import { spend, stepsForText } from "../step-budget.js";

/** What JSON.parse does not tell about a text. Each pass here is linear, and ends on any text. */

const QUOTE = 0x22;
const PLUS = 0x2b;
const COMMA = 0x2c;
const MINUS = 0x2d;
const DOT = 0x2e;
const COLON = 0x3a;
const UPPER_E = 0x45;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const LOWER_E = 0x65;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** A double holds every integer of this many digits. */
const SAFE_DIGITS = 15;

/** For each string, and each character between strings. It pays for parsing and writing the text too. */
const STEPS_PER_TOKEN = 6;
const TOKENS_PER_PAYMENT = 1024;

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Scan {
  /** `{}` is 1 deep. */
  readonly depth: number;
  /** The number of keys in the text, including repeated ones. */
  readonly keyCount: number;
  /** Whether any number would be written differently after a trip through a double. */
  readonly hasInexactNumbers: boolean;
}

/** It comes before parsing, whose steps it spends. `onNumber` hears of each number but short, unsigned integers. */
export function scanJson(text: string, onNumber?: (span: Span) => void): Scan {
  let depth = 0;
  let level = 0;
  let keyCount = 0;
  let hasInexactNumbers = false;
  let tokens = 0;
  spend(stepsForText(text));
  for (let at = 0; at < text.length; at++) {
    if (++tokens === TOKENS_PER_PAYMENT) {
      spend(tokens * STEPS_PER_TOKEN);
      tokens = 0;
    }
    const char = text.charCodeAt(at);
    if (char === QUOTE) at = closingQuote(text, at);
    else if (char === COLON) keyCount++;
    else if (char === OPEN_BRACE || char === OPEN_BRACKET) depth = Math.max(depth, ++level);
    else if (char === CLOSE_BRACE || char === CLOSE_BRACKET) level--;
    else if (isDigit(char) || char === MINUS) {
      const start = at;
      while (isDigit(text.charCodeAt(at + 1))) at++;
      let plain = at - start < SAFE_DIGITS && char !== MINUS;
      for (; isInNumber(text.charCodeAt(at + 1)); at++) plain = false;
      if (plain) continue;
      spend(STEPS_PER_TOKEN + at - start);
      hasInexactNumbers ||= !survivesDouble(text.slice(start, at + 1));
      onNumber?.({ start, end: at + 1 });
    }
  }
  spend(tokens * STEPS_PER_TOKEN);
  return { depth, keyCount, hasInexactNumbers };
}

/** Whether the text has more than about so many members and items, at every level. It stops once it knows. */
export function hasMoreItems(text: string, max: number): boolean {
  let items = 0;
  for (let at = 0; at < text.length && items <= max; at++) {
    const char = text.charCodeAt(at);
    if (char === QUOTE) at = closingQuote(text, at);
    else if (char === COMMA || char === OPEN_BRACE || char === OPEN_BRACKET) items++;
  }
  return items > max;
}

/** Finds the numbers that pass the test. Short, unsigned integers are never tested. */
export function findNumbers(text: string, test: (literal: string) => boolean): Span[] {
  const spans: Span[] = [];
  scanJson(text, (span) => {
    if (test(text.slice(span.start, span.end))) spans.push(span);
  });
  return spans;
}

export function survivesDouble(literal: string): boolean {
  return String(Number(literal)) === literal;
}

/** Counts the keys of a parsed value, at every level. If its text has more, a key was repeated. */
export function countKeys(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) for (const item of value) count += countKeys(item);
  else for (const key in value) count += 1 + countKeys((value as Record<string, unknown>)[key]);
  return count;
}

/** The path of the first key that an object of this valid JSON text has twice. */
export function findRepeatedKey(text: string): (string | number)[] | undefined {
  const open: { keys: Set<string> | undefined; key: string; index: number }[] = [];
  let stringStart = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    const inner = open.at(-1);
    if (char === QUOTE) {
      stringStart = at;
      at = closingQuote(text, at);
    } else if (char === OPEN_BRACE || char === OPEN_BRACKET) {
      open.push({ keys: char === OPEN_BRACE ? new Set() : undefined, key: "", index: 0 });
    } else if (char === CLOSE_BRACE || char === CLOSE_BRACKET) open.pop();
    else if (char === COMMA && inner) inner.index++;
    else if (char === COLON && inner?.keys) {
      inner.key = JSON.parse(text.slice(stringStart, at));
      if (inner.keys.has(inner.key)) return open.map(({ keys, key, index }) => (keys ? key : index));
      inner.keys.add(inner.key);
    }
  }
  return undefined;
}

function isDigit(char: number): boolean {
  return char >= 0x30 && char <= 0x39;
}

function isInNumber(char: number): boolean {
  return (
    isDigit(char) || char === DOT || char === LOWER_E || char === UPPER_E || char === PLUS || char === MINUS
  );
}
