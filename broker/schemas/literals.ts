import { compareDecimals, toDecimal } from "../json/decimal.js";
import { parseReviving } from "../json/exact.js";
import { type Span, scanJson } from "../json/scan.js";

export type Key = string | number;

/** The texts of the numbers that parsing rounded, by the object or array that holds each. */
export type Literals = ReadonlyMap<object, ReadonlyMap<Key, string>>;

/** Plain data for Ajv, and beside it what doubles could not hold. */
export interface Parsed {
  readonly value: unknown;
  readonly literals?: Literals;
}

/** Given valid JSON and what JSON.parse made of it, recovers the numbers that were rounded. */
export function withLiterals(json: string, value: unknown): Parsed {
  const spans: Span[] = [];
  scanJson(json, spans);
  const rounded = spans.filter(({ start, end }) => isRounded(json.slice(start, end)));
  if (rounded.length === 0) return { value };
  const literals = new Map<object, Map<Key, string>>();
  const revived = parseReviving(json, rounded, (literal, holder, key) => {
    literals.set(holder, (literals.get(holder) ?? new Map()).set(key, literal));
    // Only `type` reads the double, and it must not take 9007199254740993.5 for an integer.
    const double = Number(literal);
    return toDecimal(literal).exponent < 0 && !(double % 1) ? 0.5 : double;
  });
  return { value: revived, literals };
}

/** A text that two values share exactly when JSON Schema calls them equal. */
export function canonical(value: unknown, literals: Literals | undefined, holder: object, key: Key): string {
  if (typeof value === "number") {
    const literal = literals?.get(holder)?.get(key);
    if (literal === undefined) return String(value);
    const { sign, digits, exponent } = toDecimal(literal);
    return `~${sign}:${digits}:${exponent}`;
  }
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map((item, index) => canonical(item, literals, value, index))}]`;
  const members = Object.entries(value).map(
    ([name, member]) => `${JSON.stringify(name)}:${canonical(member, literals, value, name)}`,
  );
  return `{${members.sort()}}`;
}

function isRounded(literal: string): boolean {
  if (literal.length <= 15 && !/e/i.test(literal)) return false;
  const double = Number(literal);
  return !Number.isFinite(double) || compareDecimals(toDecimal(literal), toDecimal(String(double))) !== 0;
}
