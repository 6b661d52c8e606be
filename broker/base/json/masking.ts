import { CHARACTERS_PER_STEP, requireThread, spend } from "../step-budget.js";
import { parseExact, stringifyExact } from "./exact.js";
import { isObject } from "./values.js";

export type Redact = (text: string) => string;

const MASK = "[secret]";

/** Masks each of the secrets, in the order given. */
export function maskSecrets(text: string, secrets: readonly string[]): string {
  spend(secrets.length * (2 + text.length / CHARACTERS_PER_STEP));
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}

/** The result is still valid JSON, even where the secret is a number. */
export function redactJson(json: string, redact: Redact): string {
  return rewriteJson(json, redact, (value) => maskValue(value, redact));
}

/** Applies the change to JSON that holds a secret, and leaves any other as it is. */
export function rewriteJson(json: string, redact: Redact, change: (value: unknown) => unknown): string {
  const redacted = redact(json);
  if (redacted === json) return json;
  try {
    return stringifyExact(change(parseExact(json)));
  } catch (error) {
    if (error instanceof RangeError) requireThread();
    // It is not JSON, or is nested too deeply. The later check that reports this may quote the text.
    return redacted;
  }
}

export function maskValue(value: unknown, redact: Redact): unknown {
  if (Array.isArray(value)) return value.map((item) => maskValue(item, redact));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [redact(key), maskValue(item, redact)]),
    );
  }
  if (value === null || typeof value === "boolean") return value;
  const redacted = redact(String(value));
  return redacted === String(value) ? value : redacted;
}
