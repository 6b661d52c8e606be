import { types } from "node:util";
import { Code, TenonError, type Violation } from "./errors.js";
import type { BinaryValue } from "./gen/tenon/v1/tools_pb.js";
import { SENT_AT_ONCE_LENGTH } from "./wire/batcher.js";

export type Side = "input" | "output";

/** The protocol's limit for one Payload. */
export const MAX_BINARY_VALUES = 10_000;
/** A value that is deeper may be circular. */
const MAX_PLAIN_DEPTH = 64;

/** An input or output that is at fault. Only the first is the caller's doing. */
export function invalid(side: Side, violations: readonly Violation[]): TenonError {
  const list = violations.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("; ");
  const code = side === "input" ? Code.InvalidArgument : Code.Internal;
  return new TenonError(code, `Invalid ${side}: ${list}`, { violations });
}

export function toPointer(path: readonly PropertyKey[]): string {
  return path.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

export function toBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}

/** Whether JSON.stringify is sure to write all of it as it is. This takes far less time than `toJsonForm`. */
export function isPlain(value: unknown, depth = 0): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object") return typeof value !== "function" && typeof value !== "symbol";
  if (value === null) return true;
  if (depth === MAX_PLAIN_DEPTH) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return (value as unknown[]).every((item) => isPlain(item, depth + 1));
  if (prototype === Date.prototype) return Number.isFinite(Number(value));
  if (prototype !== Object.prototype) return false;
  for (const key in value) if (!isPlain((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}

/**
 * Gives the value with a string for each Uint8Array, which is empty if the bytes went to `binaryValues`, and
 * otherwise their base64. Throws at the first part that JSON.stringify would lose or refuse.
 */
export function toJsonForm(root: unknown, side: Side, binaryValues?: BinaryValue[]): unknown {
  const path: (string | number)[] = [];
  const ancestors = new Set<object>();

  function refuse(what: string): never {
    throw invalid(side, [{ path: toPointer(path), message: `JSON cannot hold ${what}` }]);
  }

  function textFor(bytes: Uint8Array): string {
    if (!binaryValues || binaryValues.length === MAX_BINARY_VALUES) return toBase64(bytes);
    // Its owner may change it while it waits for the rest of its batch.
    const data = bytes.length < SENT_AT_ONCE_LENGTH ? Buffer.from(bytes) : bytes;
    binaryValues.push({ $typeName: "tenon.v1.BinaryValue", path: toPointer(path), data });
    return "";
  }

  function visit(given: unknown): unknown {
    if (types.isUint8Array(given)) return textFor(given);
    if (given instanceof Date && Number.isNaN(given.getTime())) refuse("an invalid Date");
    const value = hasToJson(given) ? given.toJSON(String(path.at(-1) ?? "")) : given;
    if (typeof value === "number" && !Number.isFinite(value)) refuse(String(value));
    // As a property, such a value is left out like any method. Anywhere else it would turn into null.
    if ((typeof value === "function" || typeof value === "symbol") && typeof path.at(-1) !== "string") {
      refuse(`a ${typeof value}`);
    }
    if (typeof value !== "object" || value === null) return given;
    const converted = types.isUint8Array(value) ? textFor(value) : visitParts(value);
    return converted === value ? given : converted;
  }

  function visitParts(value: object): object {
    if (ancestors.has(value)) refuse("a circular reference");
    if (hidesItsData(value)) refuse(`a value of type ${tagOf(value)}`);
    ancestors.add(value);
    const isArray = Array.isArray(value);
    let copy: object | undefined;
    for (const key of isArray ? value.keys() : Object.keys(value)) {
      const part = Reflect.get(value, key);
      path.push(key);
      const converted = visit(part);
      path.pop();
      if (Object.is(converted, part)) continue;
      copy ??= isArray ? [...value] : { ...value };
      Reflect.set(copy, key, converted);
    }
    ancestors.delete(value);
    return copy ?? value;
  }

  return visit(root);
}

function hasToJson(value: unknown): value is { toJSON(key: string): unknown } {
  return typeof (value as { toJSON?: unknown } | null | undefined)?.toJSON === "function";
}

/** A Map, a Set, a Promise, an Error and their like have no properties for JSON to write. */
function hidesItsData(value: object): boolean {
  if (Array.isArray(value) || tagOf(value) === "Object" || types.isBoxedPrimitive(value)) return false;
  return ArrayBuffer.isView(value) || Object.keys(value).length === 0;
}

function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}
