import { stringify as stringifyExactly } from "lossless-json";
import { messageOf } from "./errors.js";

export type JsonObject = Record<string, unknown>;

/** JSON that is text already. */
export class RawJson {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text.trim();
  }

  toString(): string {
    return this.#text;
  }

  toJSON(): never {
    throw new TypeError("rawJson() stands for a whole result, not for a part of one");
  }
}

/** Return this from a handler to send JSON text as it is written. */
export function rawJson(text: string): RawJson {
  return new RawJson(text);
}

export function stringify(value: unknown): string {
  if (value instanceof RawJson) return value.toString();
  try {
    return JSON.stringify(value) ?? "null";
  } catch (error) {
    // The engine's own writer is several times faster, so only what it refuses takes the slow way.
    if (!messageOf(error).includes("BigInt")) throw error;
    return stringifyExactly(value) ?? "null";
  }
}

export function wrapResult(json: string): string {
  return `{"result":${json}}`;
}

/** Every result is an object on the wire. */
export function stringifyResult(value: unknown): string {
  const json = stringify(value);
  return json.startsWith("{") ? json : wrapResult(json);
}

/** The protocol writes an empty object as no text at all. */
export function parseObject(json: string): JsonObject {
  return json === "" ? {} : JSON.parse(json);
}
