import { stringify as stringifyExactly } from "lossless-json";
import { messageOf } from "./errors.js";
import type { BinaryValue } from "./gen/tenon/v1/tools_pb.js";
import { isPlain, type Side, toJsonForm } from "./json-form.js";
import { parseJson } from "./json-parse.js";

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

/**
 * Writes a bigint exactly, and a Uint8Array as base64 unless there is a list for `binaryValues`.
 * What JSON cannot hold throws, with its path.
 */
export function stringify(value: unknown, side: Side = "output", binaryValues?: BinaryValue[]): string {
  if (value instanceof RawJson) return value.toString();
  return write(isPlain(value) ? value : toJsonForm(value, side, binaryValues));
}

function write(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch (error) {
    // The engine's own writer is several times faster, so only what it refuses takes the slow way.
    if (!messageOf(error).includes("BigInt")) throw error;
    return stringifyExactly(value) ?? "null";
  }
}

/** Every result is an object on the wire. */
export function toObjectJson(json: string, isWrapped = false): string {
  return json.startsWith("{") && !isWrapped ? json : `{"result":${json}}`;
}

export function stringifyResult(value: unknown): string {
  return toObjectJson(stringify(value));
}

/** The protocol writes an empty object as no text at all. */
export function parseObject(json: string): JsonObject {
  return json === "" ? {} : parseJson(json);
}
