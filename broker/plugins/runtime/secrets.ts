import { messageOf } from "#sdk/errors";
import type { PluginSettings } from "../../base/config/config.js";
import { readSecret } from "../../base/config/secrets.js";
import { brokerError } from "../../base/errors.js";
import { encodingsOf, maskSecrets, redactJson } from "../../base/json/masking.js";
import { secretsIn } from "../../base/mounts/client-entry.js";
import { mountIn } from "../../base/mounts/mcp-section.js";
import type { Manifest } from "../manifest/manifest.js";

const MAX_MASKED_TOKENS = 4;

/** Gathers one plugin's secrets, and masks them in what it says. */
export class PluginSecrets {
  readonly #known = new Set<string>();
  #tokens: string[] = [];
  /** Every encoding of every secret that the plugin has had, longest first. */
  #masked: string[] = [];

  get masked(): readonly string[] {
    return this.#masked;
  }

  /** What `tenon secret set` has given overrides config.yaml. */
  resolve(settings: PluginSettings, given: ReadonlyMap<string, string> = new Map()): Record<string, string> {
    const secrets = new Map(given);
    for (const value of given.values()) this.mask(value);
    for (const [key, read] of readersOf(settings)) {
      if (secrets.has(key)) continue;
      try {
        const value = read();
        secrets.set(key, value);
        this.mask(value);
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

  mask(value: string): void {
    if (this.#known.has(value)) return;
    this.#known.add(value);
    this.#add(value);
  }

  /** For an access token, of which a plugin may get a new one every few minutes. Only the latest few are masked. */
  maskForNow(token: string): void {
    if (this.#tokens.includes(token)) return;
    this.#tokens = [token, ...this.#tokens].slice(0, MAX_MASKED_TOKENS);
    this.#masked = [];
    this.#add(...this.#known, ...this.#tokens);
  }

  #add(...values: string[]): void {
    const encodings = values.flatMap((value) => encodingsOf(value));
    this.#masked = [...new Set([...this.#masked, ...encodings])].sort((a, b) => b.length - a.length);
  }
}

/** The keys of each `${secret:KEY}` that the MCP adapter or the runner of programs would fill in. */
export function keysNamedIn({ env, tools = {} }: Manifest): string[] {
  const { command = [], url = "", env: serverEnv, headers } = mountIn(env) ?? {};
  const texts = [
    ...[url, ...command.slice(1), ...Object.values({ ...serverEnv, ...headers })],
    ...Object.values(tools).flatMap((tool) => [
      ...tool.run.slice(1),
      ...Object.values({ ...env, ...tool.env }),
    ]),
  ];
  return texts.flatMap((text) => Array.from(text.matchAll(/\$\{secret:([^}]+)\}/g), ([, key = ""]) => key));
}

/** A `secrets_from` that cannot be read gives none. Loading the plugin is what reports that. */
export function keysConfiguredIn(settings: PluginSettings): string[] {
  try {
    return readersOf(settings).map(([key]) => key);
  } catch {
    return Object.keys(settings.secrets);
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
