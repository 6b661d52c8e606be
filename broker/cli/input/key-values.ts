import { isObject, type JsonObject, setOwn } from "../../base/json/values.js";
import { usageError } from "../failure.js";
import { member, type SchemaView } from "./schema.js";
import { typedValue } from "./typed-text.js";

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
