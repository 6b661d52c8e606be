import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, type TenonError } from "#sdk/errors";
import type { Config } from "../../base/config/config.js";
import { readSecret, type SecretReference } from "../../base/config/secrets.js";
import { brokerError } from "../../base/errors.js";
import type { Home } from "../../base/home/home.js";
import { isWithin } from "../../base/paths.js";

export interface Key {
  /** Tells keys apart, and says nothing of the key itself. */
  readonly id: string;
  readonly bytes: Buffer;
  /** Its file, or "secret_key". */
  readonly place: string;
}

const CIPHER = "aes-256-gcm";
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** The text is not stretched, so it has to be a random one and no password. */
const MIN_TEXT_LENGTH = 32;

/** The keys that this broker has: those of `secret_key`, and those that were made in the user's config folder. */
export class Keys {
  readonly #home: Home;
  readonly #config: Pick<Config, "secretKey">;

  constructor(home: Home, config: Pick<Config, "secretKey">) {
    this.#home = home;
    this.#config = config;
  }

  /** The first line of `secret_key`, which is the one that encrypts. Undefined if that key is not set. */
  configured(): Key | undefined {
    return this.#allConfigured()[0];
  }

  /** Throws if this broker does not have the key. */
  find(id: string): Key {
    const file = this.#fileOf(id);
    const made = existsSync(file) ? keysIn({ file }, file) : [];
    const key = made.find((key) => key.id === id) ?? this.#allConfigured().find((key) => key.id === id);
    if (key) return key;
    const cause = this.#config.secretKey
      ? "secret_key in config.yaml is the wrong key"
      : made.length > 0
        ? `${file} holds the wrong key`
        : `${file} is missing. Bring that file here, or set secret_key in config.yaml to the key`;
    throw keyError(`It is encrypted with the key ${id}, and ${cause}`);
  }

  /** Makes a key in a file of its own, so that no older key, which a backup may need, is ever replaced. */
  async make(): Promise<Key> {
    const { root, keysDir } = this.#home;
    const text = randomBytes(KEY_BYTES).toString("base64");
    const { id, bytes } = derive(text);
    const place = this.#fileOf(id);
    try {
      if (isWithin(root, keysDir)) throw new Error("that is within the home");
      mkdirSync(keysDir, { recursive: true, mode: 0o700 });
      writeFileSync(place, `${text}\n`, { flag: "wx", mode: 0o600, flush: true });
      const folder = await open(keysDir);
      await folder.sync().finally(() => folder.close());
    } catch (error) {
      throw keyError(`No key can be made in ${keysDir} (${messageOf(error)}). Set secret_key in config.yaml`);
    }
    return { id, bytes, place };
  }

  #allConfigured(): Key[] {
    const { secretKey } = this.#config;
    return secretKey ? keysIn(secretKey, "secret_key") : [];
  }

  #fileOf(id: string): string {
    return join(this.#home.keysDir, `${id.replace(/\W/g, "")}.key`);
  }
}

/** `context` is what the value belongs to, so that it cannot be moved to another plugin's row. */
export function seal(key: Key, context: string, value: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key.bytes, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]).toString("base64");
}

export function unseal(key: Key, context: string, sealed: string): string {
  const bytes = Buffer.from(sealed, "base64");
  try {
    const decipher = createDecipheriv(CIPHER, key.bytes, bytes.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([
      decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)),
      decipher.final(),
    ]).toString();
  } catch {
    throw brokerError("SECRET_UNAVAILABLE", "What is stored of it has been altered. Set it again");
  }
}

/** One key for each line. */
function keysIn(reference: SecretReference, place: string): Key[] {
  let lines: string[];
  try {
    lines = readSecret(reference, process.env)
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  } catch (error) {
    throw keyError(`The key to the secrets is missing: ${messageOf(error)}`);
  }
  if (lines.length === 0 || lines.some((line) => line.length < MIN_TEXT_LENGTH))
    throw keyError(
      `${place} is no key: each line needs ${MIN_TEXT_LENGTH} characters or more, as from "openssl rand -base64 32"`,
    );
  return lines.map((line) => ({ ...derive(line), place }));
}

function derive(text: string): Pick<Key, "id" | "bytes"> {
  const expand = (use: string, length: number): Buffer =>
    Buffer.from(hkdfSync("sha256", text, "tenon", use, length));
  return { id: expand("key id", 8).toString("hex"), bytes: expand("secrets", KEY_BYTES) };
}

export function keyError(message: string): TenonError {
  return brokerError("SECRET_KEY_UNUSABLE", message);
}
