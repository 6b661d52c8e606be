// JSON whose binary values travel beside its text, as the protocol's Payload has them.

import type { BinaryValue, Payload } from "./gen/tenon/v1/tools_pb.js";
import { type JsonObject, stringify, toObjectJson } from "./json.js";
import { toBase64 } from "./json-form.js";
import { parseJson } from "./json-parse.js";
import { findEmptyStrings, fromPointer } from "./json-places.js";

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

/** Gives the object with each binary value in its place, in memory of its own. */
export function decodePayload({ json, binaryValues }: Payload): JsonObject {
  const value = parseJson(json);
  for (const { path, data } of binaryValues) setAt(value, path, new Uint8Array(data));
  return value;
}

/** Gives the text with base64 in the place of each binary value. `places` are theirs, where those are known. */
export function inlinePayload(
  { json, binaryValues }: Payload,
  places?: readonly (number | undefined)[],
): string {
  const found =
    places ??
    findEmptyStrings(
      json,
      binaryValues.map(({ path }) => fromPointer(path)),
    );
  const inOrder = binaryValues
    .map(({ data }, index) => ({ data, place: found[index] as number }))
    .sort((a, b) => a.place - b.place);
  const pieces = inOrder.flatMap(({ data, place }, index) => [
    json.slice(inOrder[index - 1]?.place, place),
    toBase64(data),
  ]);
  return [...pieces, json.slice(inOrder.at(-1)?.place)].join("");
}

/** The broker has checked that the path leads to a string. */
export function setAt(root: JsonObject, path: string, value: unknown): void {
  const keys = fromPointer(path);
  const parent = keys.slice(0, -1).reduce((outer, key) => outer[key] as JsonObject, root);
  parent[keys.at(-1) as string] = value;
}

/** The length of all its texts and bytes together, for a Batcher. */
export function lengthOfPayload({ json, binaryValues }: Pick<Payload, "json" | "binaryValues">): number {
  return binaryValues.reduce(
    (sum, { path, data }) => sum + path.length + data.length + VALUE_OVERHEAD_BYTES,
    json.length,
  );
}
