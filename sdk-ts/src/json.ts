import { stringify as stringifyExactly } from "lossless-json";
import { messageOf } from "./errors.js";
import { type Side, toJsonForm } from "./json-form.js";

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
 * What JSON.stringify leaves of a value that it cannot hold: null for NaN or a function, {} for a Map or a
 * Promise, and an object of numbers for bytes. Text without these needs no second look.
 */
const MAY_HAVE_LOST = /null|\{(?:\}|"0":|"type":"Buffer")/;

/** Writes a Uint8Array as base64 and a bigint exactly. What JSON cannot hold throws, with its path. */
export function stringify(value: unknown, side: Side = "output"): string {
  if (value instanceof RawJson) return value.toString();
  if (hasBytesOnTop(value)) return write(toJsonForm(value, side));
  let text: string;
  try {
    text = JSON.stringify(value) ?? "null";
  } catch {
    return write(toJsonForm(value, side));
  }
  if (!MAY_HAVE_LOST.test(text)) return text;
  const form = toJsonForm(value, side);
  return form === value ? text : write(form);
}

/** The engine takes seconds to spell out megabytes, so it is spared them in their usual place. */
function hasBytesOnTop(value: unknown): boolean {
  if (value instanceof Uint8Array) return true;
  if (typeof value !== "object" || Array.isArray(value)) return false;
  for (const key in value) if ((value as JsonObject)[key] instanceof Uint8Array) return true;
  return false;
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
