import { parseExact } from "../../base/json/exact.js";
import { fromPointer, isObject, type JsonObject, listOf, valueAt } from "../../base/json/values.js";

/** An own member only, so that a key such as "constructor" is a key like any other. */
export function member(container: unknown, key: string): unknown {
  return isObject(container) || Array.isArray(container) ? valueAt(container, [key]) : undefined;
}

export function typeOf(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  // Any other object is an exact number.
  return typeof value === "object" && !isObject(value) ? "number" : typeof value;
}

/** What a `$ref` inside the same schema points at. */
export function resolveRef(root: unknown, ref: unknown): unknown {
  if (typeof ref !== "string" || !/^#(\/|$)/.test(ref)) return undefined;
  return valueAt(root, fromPointer(decodeURIComponent(ref)));
}

/**
 * All that a JSON Schema may say of one place in a value, through references and alternatives.
 * It only guides the reading of text: the daemon does the validating.
 */
export class SchemaView {
  readonly #root: unknown;
  readonly #parts: readonly JsonObject[];

  /** Empty text accepts anything. */
  static parse(schemaJson: string): SchemaView {
    const root = parseExact(schemaJson || "{}");
    return new SchemaView(root, [root]);
  }

  private constructor(root: unknown, schemas: readonly unknown[]) {
    const parts = new Set(schemas.filter(isObject));
    // A Set's iterator also visits what is added meanwhile, and only once, which ends a cycle.
    for (const part of parts) {
      const combined = [part.allOf, part.anyOf, part.oneOf].flatMap(listOf);
      for (const next of [resolveRef(root, part.$ref), part.then, part.else, ...combined]) {
        if (isObject(next)) parts.add(next);
      }
    }
    this.#root = root;
    this.#parts = [...parts];
  }

  /** The values that `enum` and `const` name. */
  get choices(): unknown[] {
    return this.#parts.flatMap((part) => ("const" in part ? [part.const] : listOf(part.enum)));
  }

  /** Empty when the schema leaves the type open. */
  get types(): ReadonlySet<unknown> {
    return new Set(this.#parts.flatMap(declaredTypes));
  }

  declares(key: string): boolean {
    return this.#parts.some((part) => member(part.properties, key) !== undefined);
  }

  property(key: string): SchemaView {
    const named = this.#parts.flatMap((part) => [
      member(part.properties, key),
      ...Object.entries(isObject(part.patternProperties) ? part.patternProperties : {})
        .filter(([pattern]) => matches(pattern, key))
        .map(([, schema]) => schema),
    ]);
    const others = this.#parts.map((part) => part.additionalProperties ?? part.unevaluatedProperties);
    return new SchemaView(this.#root, named.some((schema) => schema !== undefined) ? named : others);
  }

  item(index: number): SchemaView {
    const schemas = this.#parts.map((part) => itemSchema(part, index));
    return new SchemaView(this.#root, schemas);
  }
}

export function itemSchema({ prefixItems, items, additionalItems }: JsonObject, index: number): unknown {
  return Array.isArray(items) ? (items[index] ?? additionalItems) : (listOf(prefixItems)[index] ?? items);
}

/** The types that one schema names, or implies by its other keywords. */
export function declaredTypes(schema: JsonObject): unknown[] {
  if (schema.type) return [schema.type, schema.nullable === true ? "null" : []].flat();
  if (schema.properties) return ["object"];
  return schema.items || schema.prefixItems ? ["array"] : [];
}

function matches(pattern: string, key: string): boolean {
  try {
    return new RegExp(pattern, "u").test(key);
  } catch {
    return false;
  }
}
