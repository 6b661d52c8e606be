// JSON whose binary values travel beside its text, as the protocol's Payload has them.
import { parse as parseExactly, stringify as stringifyExactly } from "lossless-json";
import type { BinaryValue, Payload } from "./gen/tenon/v1/tools_pb.js";
import { type JsonObject, stringify, toObjectJson } from "./json.js";
import { toBase64 } from "./json-form.js";
import { SENT_AT_ONCE_LENGTH } from "./wire/batcher.js";

/** What the tags and lengths of one binary value take at most. */
const VALUE_OVERHEAD_BYTES = 16;

export function toPayload(json: string, binaryValues: BinaryValue[]): Payload {
  return { $typeName: "tenon.v1.Payload", json, binaryValues };
}

/** A tool's output. It is a Payload only if that is accepted, and there is a binary value. */
export function encodeOutput(result: unknown, isWrapped: boolean, acceptsBinary: boolean): string | Payload {
  const values = acceptsBinary ? [] : undefined;
  const own = stringify(result, "output", values);
  const json = toObjectJson(own, isWrapped);
  if (!values?.length) return json;
  return toPayload(json, json === own ? values : values.map(inResult));
}

function inResult(value: BinaryValue): BinaryValue {
  return { ...value, path: `/result${value.path}` };
}

/** Gives the object with each binary value in its place. */
export function decodePayload({ json, binaryValues }: Payload): JsonObject {
  const value = JSON.parse(json);
  for (const { path, data } of binaryValues) setAt(value, path, toUint8Array(data));
  return value;
}

/** Never a Buffer, however the bytes came. A large one is a view of its message, which saves a copy. */
export function toUint8Array(bytes: Uint8Array): Uint8Array {
  if (bytes.length < SENT_AT_ONCE_LENGTH) return new Uint8Array(bytes);
  return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Gives the text with base64 in the place of each binary value. */
export function inlinePayload({ json, binaryValues }: Payload): string {
  const value = parseExactly(json) as JsonObject;
  for (const { path, data } of binaryValues) setAt(value, path, toBase64(data));
  return stringifyExactly(value) as string;
}

/** The broker has checked that the path leads to a string. */
export function setAt(root: JsonObject, path: string, value: unknown): void {
  const keys = path.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const parent = keys.slice(1, -1).reduce((outer, key) => outer[key] as JsonObject, root);
  parent[keys.at(-1) as string] = value;
}

/** The length of all its texts and bytes together, for a Batcher. */
export function lengthOfPayload({ json, binaryValues }: Pick<Payload, "json" | "binaryValues">): number {
  return binaryValues.reduce(
    (sum, { path, data }) => sum + path.length + data.length + VALUE_OVERHEAD_BYTES,
    json.length,
  );
}
