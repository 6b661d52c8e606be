import type { BinaryValue } from "../gen/tenon/v1/tools_pb.js";
import { type JsonObject, parseObject } from "../json.js";
import { invalid, toBase64, toPointer } from "../json-form.js";
import { setAt } from "../payload.js";

/**
 * In a plain JSON Schema, a base64 string that the handler sees as a Uint8Array.
 * In zod, write `z.instanceof(Uint8Array)`.
 */
// The comment tells it from a schema that only names the encoding, whose handler expects the text.
export const binary = { type: "string", contentEncoding: "base64", $comment: "binary" } as const;

/** The kinds of zod schema that have no JSON form. */
const UNREPRESENTABLE = /^(bigint|custom|date|function|map|nan|set|symbol|transform|undefined|void)$/;

interface ZodNode {
  zodSchema: { _zod: { def: { type: string; fn?(value: unknown): unknown } } };
  jsonSchema: JsonObject;
}

/** Has zod write `z.instanceof(Uint8Array)` as `binary`, and still refuse whatever else it cannot write. */
export const ZOD_OPTIONS = {
  unrepresentable: "any",
  override({ zodSchema, jsonSchema }: ZodNode): void {
    const { type, fn: accepts } = zodSchema._zod.def;
    if (type === "custom" && accepts?.(new Uint8Array()) === true && !accepts(new Int8Array())) {
      Object.assign(jsonSchema, binary);
    } else if (UNREPRESENTABLE.test(type))
      throw new Error(`${type} types cannot be represented in JSON Schema`);
  },
};

export function mentionsBinary(schema: JsonObject | undefined): schema is JsonObject {
  return schema !== undefined && JSON.stringify(schema).includes(`"$comment":"${binary.$comment}"`);
}

/** The keywords that lead to a part of a value, or that tell the branches of a union apart. */
interface Shape {
  $comment?: string;
  $ref?: string;
  contentEncoding?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Shape>;
  patternProperties?: Record<string, Shape>;
  additionalProperties?: Shape;
  prefixItems?: Shape[];
  items?: Shape | Shape[];
  additionalItems?: Shape;
  allOf?: Shape[];
  anyOf?: Shape[];
  oneOf?: Shape[];
}

/**
 * An input as its handler gets it. However a binary value has travelled, it is a Uint8Array where `schema` declares
 * one, and base64 elsewhere. There is no schema for a tool that declares none.
 */
export function decodeInput(
  schema: Shape | undefined,
  json: string,
  binaryValues: readonly BinaryValue[] | undefined,
): JsonObject {
  const input = parseObject(json);
  if (!schema && !binaryValues) return input;
  const unplaced = new Map(binaryValues?.map(({ path, data }) => [path, data]));
  if (schema) decodeDeclared(schema, input, unplaced);
  for (const [path, data] of unplaced) setAt(input, path, toBase64(data));
  return input;
}

/** Works in place, and takes what it uses out of `unplaced`. The broker has checked the input. */
function decodeDeclared(root: Shape, input: JsonObject, unplaced: Map<string, Uint8Array>): void {
  function bytesAt(path: string, text: string): Uint8Array {
    const bytes = unplaced.get(path) ?? fromBase64(text, path);
    unplaced.delete(path);
    // A copy, since these share their memory with others.
    return new Uint8Array(bytes);
  }

  function decode(shape: Shape | undefined, given: unknown, path: string[]): unknown {
    if (!shape) return given;
    if (shape.$comment === binary.$comment && shape.contentEncoding === binary.contentEncoding) {
      return typeof given === "string" ? bytesAt(toPointer(path), given) : given;
    }
    const branch = (shape.anyOf ?? shape.oneOf)?.find((each) => fits(each, given));
    const others = [target(shape), branch, ...(shape.allOf ?? [])];
    const value = others.reduce((decoded, other) => decode(other, decoded, path), given);
    if (typeof value !== "object" || value === null || value instanceof Uint8Array) return value;
    for (const [key, part] of Object.entries(value)) {
      const inner = Array.isArray(value) ? itemShape(shape, Number(key)) : propertyShape(shape, key);
      if (inner) Reflect.set(value, key, decode(inner, part, [...path, key]));
    }
    return value;
  }

  /** Goes by types, constants and required keys, which is how unions are told apart in practice. */
  function fits(shape: Shape | undefined, value: unknown): boolean {
    if (!shape) return true;
    const isObject = typeof value === "object" && value !== null;
    if (shape.type && ![shape.type].flat().some((type) => hasType(value, type))) return false;
    if (!fits(target(shape), value)) return false;
    if ((shape.anyOf ?? shape.oneOf)?.some((each) => fits(each, value)) === false) return false;
    if (!isObject) return (shape.enum ?? [shape.const === undefined ? value : shape.const]).includes(value);
    if (Array.isArray(value)) return value.every((item, index) => fits(itemShape(shape, index), item));
    if (shape.required?.some((key) => !Object.hasOwn(value, key))) return false;
    return Object.entries(value).every(([key, part]) => fits(propertyShape(shape, key), part));
  }

  function target({ $ref }: Shape): Shape | undefined {
    if (!$ref?.startsWith("#")) return undefined;
    const steps = decodeURIComponent($ref).split("/");
    if (steps.shift() !== "#") return undefined;
    const keys = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    return keys.reduce((parent, key) => Object(parent)[key], root);
  }

  decode(root, input, []);
}

function itemShape({ prefixItems, items, additionalItems }: Shape, index: number): Shape | undefined {
  return Array.isArray(items) ? (items[index] ?? additionalItems) : (prefixItems?.[index] ?? items);
}

function propertyShape(shape: Shape, key: string): Shape | undefined {
  const { properties = {}, patternProperties = {}, additionalProperties } = shape;
  if (Object.hasOwn(properties, key)) return properties[key];
  const match = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern, "u").test(key));
  return match?.[1] ?? additionalProperties;
}

function hasType(value: unknown, type: string): boolean {
  if (type === "integer") return Number.isInteger(value);
  if (value === null) return type === "null";
  return type === (Array.isArray(value) ? "array" : typeof value);
}

/** Node's decoder skips what it cannot read, so the text is checked against what it gave. */
function fromBase64(text: string, path: string): Uint8Array {
  const bytes = Buffer.from(text, "base64");
  if (bytes.toString("base64") === text) return bytes;
  throw invalid("input", [{ path, message: "must be base64, with padding" }]);
}
