import { unicodeEscape } from "../controls.js";
import { CHARACTERS_PER_STEP, requireThread, spend } from "../step-budget.js";
import { parseExact, stringifyExact } from "./exact.js";
import { isObject } from "./values.js";

export type Redact = (text: string) => string;

const MASK = "[secret]";
/** Masking shorter text would garble ordinary output, and the garbled places would reveal the secret. */
const MIN_MASKED_LENGTH = 4;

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

/** The forms that a secret takes when a plugin prints it plainly, or inside JSON, a string literal or a URL. */
export function encodingsOf(secret: string): string[] {
  // Logs are masked one line at a time, and a header is often printed without its scheme.
  const pieces = [secret, secret.replace(/^(Bearer|Basic) /i, ""), ...secret.split(/\r?\n/)];
  const plain = [...new Set([...pieces, ...pieces.map((piece) => piece.trim())])].filter(
    (text) => text.length >= MIN_MASKED_LENGTH,
  );
  const escaped = new Set(
    plain.flatMap((text) => [text, ...inJson(text), ...inLiteral(text), ...inUrl(text)]),
  );
  // A message that quotes JSON is often put in JSON itself.
  return [...escaped].flatMap((text) => [text, ...inJson(text)]);
}

/** JavaScript, Python, Go and PHP each escape JSON differently. */
function inJson(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const ascii = json.replace(/[^ -~]/g, unicodeEscape);
  return [json, ascii, json.replace(/[<>&\u2028\u2029]/g, unicodeEscape), ascii.replaceAll("/", "\\/")];
}

/** Python's repr and Node's inspect escape quotes differently from JSON. */
function inLiteral(text: string): string[] {
  const bare = JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"');
  return [bare, bare.replaceAll("'", "\\'")];
}

function inUrl(text: string): string[] {
  const inQuery = new URLSearchParams({ "": text }).toString().slice(1);
  // encodeURIComponent throws on a lone surrogate, which the Buffer replaces.
  return [inQuery, encodeURIComponent(Buffer.from(text).toString())];
}
