import { messageOf } from "#sdk/errors";
import type { PluginSettings } from "../../base/config/config.js";
import { readSecret } from "../../base/config/secrets.js";
import { unicodeEscape } from "../../base/controls.js";
import { brokerError } from "../../base/errors.js";
import { maskSecrets, redactJson } from "../../base/json/masking.js";
import { secretsIn } from "../../base/mounts/client-file.js";

/** Masking shorter text would garble ordinary output, and the garbled places would reveal the secret. */
const MIN_MASKED_LENGTH = 4;

/** One plugin's secrets, in memory only. */
export class PluginSecrets {
  readonly #given = new Map<string, string>();
  /** Every encoding of every secret that the plugin has had, longest first. */
  #masked: string[] = [];

  get masked(): readonly string[] {
    return this.#masked;
  }

  /** Stores a value from `tenon secret set`, which overrides config.yaml. Returns the undo. */
  set(key: string, value: string): () => void {
    const before = this.#given.get(key);
    this.#given.set(key, value);
    this.#mask(value);
    return () => void (before === undefined ? this.#given.delete(key) : this.#given.set(key, before));
  }

  resolve(settings: PluginSettings): Record<string, string> {
    const secrets = new Map(this.#given);
    for (const [key, read] of readersOf(settings)) {
      if (secrets.has(key)) continue;
      try {
        const value = read();
        secrets.set(key, value);
        this.#mask(value);
      } catch (error) {
        throw brokerError("SECRET_MISSING", `The secret ${key} cannot be read: ${messageOf(error)}`);
      }
    }
    return Object.fromEntries(secrets);
  }

  redact(text: string): string {
    return maskSecrets(text, this.#masked);
  }

  redactJson(json: string): string {
    return redactJson(json, (text) => this.redact(text));
  }

  /** Also drops the end of the text, where a secret may have been cut in two. */
  redactTruncated(text: string): string {
    const redacted = this.redact(text);
    return redacted.slice(0, Math.max(0, redacted.length - (this.#masked[0]?.length ?? 0)));
  }

  #mask(value: string): void {
    this.#masked = [...new Set([...this.#masked, ...encodingsOf(value)])].sort((a, b) => b.length - a.length);
  }
}

/** Lists `secrets` before `secrets_from`, because the first reader of a key is the one that is used. */
function readersOf({ secrets, secretsFrom }: PluginSettings): [key: string, read: () => string][] {
  const named = Object.entries(secrets).map(([key, reference]): [string, () => string] => [
    key,
    () => readSecret(reference, process.env),
  ]);
  try {
    return secretsFrom ? [...named, ...secretsIn(secretsFrom)] : named;
  } catch (error) {
    throw brokerError("SECRET_MISSING", `The secrets of secrets_from cannot be read: ${messageOf(error)}`);
  }
}

/** The forms that a secret takes when a plugin prints it plainly, or inside JSON, a string literal or a URL. */
function encodingsOf(secret: string): string[] {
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
