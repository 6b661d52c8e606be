import { compareDecimals, toDecimal } from "../json/decimal.js";
import { parseReviving } from "../json/exact.js";
import { findNumbers } from "../json/scan.js";
import { CHARACTERS_PER_STEP, spend } from "../step-budget.js";

export type Key = string | number;

/** The texts of the numbers that parsing may have rounded, by the object or array that holds each. */
export type Literals = ReadonlyMap<object, ReadonlyMap<Key, string>>;

/** Plain data for Ajv, and beside it what doubles could not hold. */
export interface Parsed {
  readonly value: unknown;
  readonly literals?: Literals;
}

/** Given valid JSON and what JSON.parse made of it, recovers the numbers that were rounded. */
export function withLiterals(json: string, value: unknown): Parsed {
  const rounded = findNumbers(json, mayBeRounded);
  if (rounded.length === 0) return { value };
  const literals = new Map<object, Map<Key, string>>();
  const revived = parseReviving(json, rounded, (literal, holder, key) => {
    literals.set(holder, (literals.get(holder) ?? new Map()).set(key, literal));
    // Only `type` reads the double, and it must not take 9007199254740993.5 for an integer.
    const double = Number(literal);
    return !(double % 1) && /[.e]/i.test(literal) && toDecimal(literal).exponent < 0 ? 0.5 : double;
  });
  return { value: revived, literals };
}

/** A text that two values share exactly when JSON Schema calls them equal. */
export function canonical(value: unknown, literals: Literals | undefined, holder: object, key: Key): string {
  const form = canonicalForm(value, literals, holder, key);
  spend(8 + form.length / CHARACTERS_PER_STEP);
  return form;
}

function canonicalForm(value: unknown, literals: Literals | undefined, holder: object, key: Key): string {
  if (typeof value === "number") {
    const literal = literals?.get(holder)?.get(key);
    if (literal === undefined || !isRounded(literal)) return String(value);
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

function mayBeRounded(literal: string): boolean {
  return literal.length > 15 || /e[+-]?\d{3}/i.test(literal);
}

function isRounded(literal: string): boolean {
  const double = Number(literal);
  return !Number.isFinite(double) || compareDecimals(toDecimal(literal), toDecimal(String(double))) !== 0;
}
