import { ExactNumber } from "../json/exact.js";
import { isObject } from "../json/values.js";
import { spend } from "../step-budget.js";

const STEPS_PER_VALUE = 8;

/**
 * Carries JSON values into CEL and back. Each list or object is converted once, however many
 * expressions read it, and one that comes back unchanged is the original, with its exact numbers.
 */
export class CelValues {
  readonly #converted = new WeakMap<object, object>();
  readonly #originals = new WeakMap<object, object>();

  toCel(value: unknown): unknown {
    spend(STEPS_PER_VALUE);
    if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
    if (value instanceof ExactNumber) {
      spend(value.literal.length ** 2 / 64);
      return /^-?\d+$/.test(value.literal) ? BigInt(value.literal) : this.toCel(value.toJSON());
    }
    if (typeof value !== "object" || value === null) return value;
    let converted = this.#converted.get(value);
    if (!converted) {
      // A Map, since the library would misjudge an object with a key named "constructor".
      converted = Array.isArray(value)
        ? value.map((item) => this.toCel(item))
        : new Map(Object.entries(value).map(([key, member]) => [key, this.toCel(member)]));
      this.#converted.set(value, converted);
      this.#originals.set(converted, value);
    }
    return converted;
  }

  toJson(value: unknown): unknown {
    spend(STEPS_PER_VALUE);
    if (typeof value === "bigint") {
      return Number.isSafeInteger(Number(value)) ? Number(value) : new ExactNumber(String(value));
    }
    if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`JSON cannot hold ${value}`);
    if (typeof value !== "object" || value === null) return value;
    const original = this.#originals.get(value);
    if (original) return original;
    if (Array.isArray(value)) return value.map((item) => this.toJson(item));
    if (value instanceof Date) return value.toISOString();
    if (!(value instanceof Map || isObject(value))) {
      throw new Error("its result is no JSON value; convert it with string() or int()");
    }
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    return Object.fromEntries(entries.map(([key, member]) => [key, this.toJson(member)]));
  }
}
