import { messageOf } from "#sdk/errors";
import type { PluginSettings } from "../../base/config/config.js";
import { readSecret } from "../../base/config/secrets.js";
import { startFailure } from "../errors.js";
import { secretsIn } from "../mounts/client-entry.js";
import { redactJson } from "./redaction.js";
import { spellingsOf } from "./spellings.js";

const MASK = "[secret]";

/** One plugin's secrets, in memory only. */
export class PluginSecrets {
  readonly #given = new Map<string, string>();
  /** Every spelling of every value that the plugin has had, longest first. */
  #masked: string[] = [];

  /** From `secret set`. It wins over config.yaml. */
  set(key: string, value: string): void {
    this.#given.set(key, value);
    this.#mask(value);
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
        throw startFailure(`The secret ${key} cannot be read: ${messageOf(error)}`, "SECRET_MISSING");
      }
    }
    return Object.fromEntries(secrets);
  }

  redact(text: string): string {
    return this.#masked.reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  }

  redactJson(json: string): string {
    return redactJson(json, (text) => this.redact(text));
  }

  /** For text that may end part of the way through a secret. */
  redactCut(text: string): string {
    const redacted = this.redact(text);
    return redacted.slice(0, Math.max(0, redacted.length - (this.#masked[0]?.length ?? 0)));
  }

  #mask(value: string): void {
    this.#masked = [...new Set([...this.#masked, ...spellingsOf(value)])].sort((a, b) => b.length - a.length);
  }
}

/** Of two with one key, the first counts. */
function readersOf({ secrets, secretsFrom }: PluginSettings): [key: string, read: () => string][] {
  const named = Object.entries(secrets).map(([key, reference]): [string, () => string] => [
    key,
    () => readSecret(reference, process.env),
  ]);
  try {
    return secretsFrom ? [...named, ...secretsIn(secretsFrom)] : named;
  } catch (error) {
    throw startFailure(`The secrets of secrets_from cannot be read: ${messageOf(error)}`, "SECRET_MISSING");
  }
}
