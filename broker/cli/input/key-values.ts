import { messageOf } from "#sdk/errors";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { findRepeatedKey } from "../../base/json/scan.js";
import { isObject, type JsonObject, setOwn } from "../../base/json/values.js";
import { usageError } from "../terminal/failure.js";
import { oneLine } from "../terminal/output.js";
import { member, type SchemaView, typeOf } from "./schema.js";

/** The texts given for each key, in order. */
type KeyValues = ReadonlyMap<string, readonly string[]>;

export function parseKeyValues(args: readonly string[]): KeyValues {
  const values = new Map<string, string[]>();
  for (const arg of args) {
    const equals = arg.indexOf("=");
    if (equals < 1 || /^\s*\{/.test(arg)) {
      const hint = /^\s*[{@]/.test(arg) ? "JSON goes after --input." : "Quote a value that has spaces.";
      throw usageError(`Expected key=value, but got "${arg}". ${hint}`);
    }
    const key = arg.slice(0, equals);
    const texts = values.get(key) ?? [];
    texts.push(arg.slice(equals + 1));
    values.set(key, texts);
  }
  return values;
}

/** Sets each key in `target`, typed by the schema. What the keys do not name is left as it is. */
export function assignKeyValues(target: JsonObject, values: KeyValues, schema: SchemaView): JsonObject {
  // Shorter keys first, so that a={…} never wipes out a.b=1.
  const ordered = [...values].sort(([a], [b]) => a.split(".").length - b.split(".").length);
  for (const [key, texts] of ordered) {
    const assign = (current: unknown, [step, ...rest]: readonly string[], at: SchemaView): unknown => {
      if (step === undefined) return typedValue(key, texts, at);
      const container = current ?? (isIndex(step, at) ? [] : {});
      const inner = (view: SchemaView): unknown => assign(member(container, step), rest, view);
      if (isObject(container)) {
        setOwn(container, step, inner(at.property(step)));
        return container;
      }
      if (!Array.isArray(container) || !/^\d+$/.test(step)) {
        throw usageError(`Cannot set ${key}: what comes before "${step}" is not an object`);
      }
      if (Number(step) > container.length) {
        throw usageError(`Cannot set ${key}: item ${container.length} must come before item ${step}`);
      }
      container[Number(step)] = inner(at.item(Number(step)));
      return container;
    };
    assign(target, keyPath(key, schema), schema);
  }
  return target;
}

/** Splits a key at its dots, except where the schema has a property with a dot in its name. */
export function keyPath(key: string, schema: SchemaView): [string, ...string[]] {
  const words = key.split(".");
  const length = words.findLastIndex((_, last) => schema.declares(words.slice(0, last + 1).join("."))) + 1;
  const step = words.splice(0, length || 1).join(".");
  if (step === "") throw usageError("A key cannot be empty, or have an empty part between its dots");
  if (words.length === 0) return [step];
  const inner = isIndex(step, schema) ? schema.item(Number(step)) : schema.property(step);
  return [step, ...keyPath(words.join("."), inner)];
}

function isIndex(step: string, schema: SchemaView): boolean {
  return /^\d+$/.test(step) && schema.types.has("array");
}

/**
 * The value that the texts given for one key stand for. Text that fits no type of the schema stays a
 * string, so that the daemon's validation names the fault.
 */
function typedValue(key: string, texts: readonly string[], schema: SchemaView): unknown {
  const [text = "", ...more] = texts;
  const { types } = schema;
  const asItems = (): unknown[] => texts.map((item, index) => typedValue(key, [item], schema.item(index)));
  if (more.length > 0) {
    if (types.size === 0 || types.has("array")) return asItems();
    throw usageError(`${key} is given ${texts.length} times, but takes one value`);
  }

  const { choices } = schema;
  if (choices.includes(text)) return text;
  const literal = readLiteral(text, schema);
  if (literal !== undefined) {
    refuseRepeatedKeys(text, `The value of ${key}`);
    return literal;
  }
  if (types.has("string")) return text;
  // `tags=[draft]` may well be meant as one tag, but `["a",` is JSON gone wrong.
  if (types.has("array") ? /^\s*\[\s*["'{[]/.test(text) : types.has("object") && /^\s*\{/.test(text)) {
    parseJson(text, `The value of ${key}`);
  }
  return types.has("array") ? asItems() : text;
}

/** The number, boolean, null, array or object that the text spells, if the schema takes it. */
function readLiteral(text: string, { types, choices }: SchemaView): unknown {
  const open = types.size === 0 && choices.length === 0;
  // Where the text could stand as it is, only JSON's own spelling makes it anything else.
  const json = open || types.has("string") ? text : jsonSpelling(text);
  let value: unknown;
  try {
    value = parseExact(json);
  } catch {
    return undefined;
  }
  if (typeof value === "string") return undefined;
  const fits =
    open ||
    types.has(typeOf(value)) ||
    (types.has("integer") && /^-?\d+(\.0+|e\+?\d+)?$/i.test(json)) ||
    choices.some((choice) => stringifyExact(choice) === stringifyExact(value));
  return fits ? value : undefined;
}

/** Respells what people type, such as True, +5, 007 and .5, without going through a float. */
function jsonSpelling(text: string): string {
  const trimmed = text.trim();
  if (/^(true|false|null)$/i.test(trimmed)) return trimmed.toLowerCase();
  const number = /^(?:\+|(-))?(?=\.?\d)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(trimmed);
  if (!number) return text;
  const [, sign = "", whole = "", fraction, exponent = ""] = number;
  return `${sign}${whole.replace(/^0+/, "") || "0"}${fraction ? `.${fraction}` : ""}${exponent}`;
}

/** Parses JSON that the user gave. `what` names it in the error. */
export function parseJson(text: string, what: string): unknown {
  let value: unknown;
  try {
    value = parseExact(text);
  } catch (error) {
    throw usageError(`${what} is not valid JSON: ${oneLine(messageOf(error))}`);
  }
  refuseRepeatedKeys(text, what);
  return value;
}

/** Parsing keeps only the last of them, and the daemon would never learn of the others. */
function refuseRepeatedKeys(json: string, what: string): void {
  const path = findRepeatedKey(json);
  if (path) throw usageError(`${what} has the key ${path.join(".")} twice`);
}
