import { spend } from "../step-budget.js";

/** Arithmetic on the texts of JSON numbers, in time linear in their length. */

/** The value is `sign * digits * 10^exponent`. The digits neither begin nor end with 0; zero has none. */
interface Decimal {
  readonly sign: number;
  readonly digits: string;
  readonly exponent: number;
}

export function toDecimal(literal: string): Decimal {
  spend(8 + literal.length);
  const [mantissa = "", power = "0"] = literal.split(/e/i);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const all = whole + fraction;
  const start = all.search(/[1-9]/);
  if (start < 0) return { sign: 0, digits: "", exponent: 0 };
  let end = all.length;
  while (all[end - 1] === "0") end--;
  const exponent = Number(power) - fraction.length + all.length - end;
  return { sign: whole.startsWith("-") ? -1 : 1, digits: all.slice(start, end), exponent };
}

/** Negative, zero or positive, as `a` is below, at or above `b`. */
export function compareDecimals(a: Decimal, b: Decimal): number {
  if (a.sign !== b.sign) return a.sign - b.sign;
  const magnitudes = a.digits.length + a.exponent - (b.digits.length + b.exponent);
  return a.sign * (magnitudes || Number(a.digits > b.digits) - Number(a.digits < b.digits));
}

export function isMultiple(value: Decimal, step: Decimal): boolean {
  if (value.sign === 0) return true;
  const shift = value.exponent - step.exponent;
  if (!(shift >= 0) || step.sign === 0) return false;
  // Further zeros only add factors of 2 and 5, of which the step has under four to a digit.
  const digits = value.digits + "0".repeat(Math.min(shift, 4 * step.digits.length));
  spend((digits.length * step.digits.length) / 16);
  const divisor = BigInt(step.digits);
  let remainder = 0n;
  for (let at = 0; at < digits.length; at += 100) {
    remainder = BigInt(`${remainder}${digits.slice(at, at + 100)}`) % divisor;
  }
  return remainder === 0n;
}
