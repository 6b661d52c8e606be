import { parseExact } from "../../base/json/exact.js";
import { fromPointer, isObject, type JsonObject, listOf, valueAt } from "../../base/json/values.js";
import { withoutOldForms } from "../../base/schemas/old-forms.js";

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
  readonly #subschemas: readonly JsonObject[];

  /** Empty text accepts anything. */
  static parse(schemaJson: string): SchemaView {
    const root = parseExact(withoutOldForms(schemaJson || "{}"));
    return new SchemaView(root, [root]);
  }

  private constructor(root: unknown, schemas: readonly unknown[]) {
    const subschemas = new Set(schemas.filter(isObject));
    // A Set's iterator also visits what is added meanwhile, and only once, which ends a cycle.
    for (const subschema of subschemas) {
      const combined = [subschema.allOf, subschema.anyOf, subschema.oneOf].flatMap(listOf);
      for (const next of [resolveRef(root, subschema.$ref), subschema.then, subschema.else, ...combined]) {
        if (isObject(next)) subschemas.add(next);
      }
    }
    this.#root = root;
    this.#subschemas = [...subschemas];
  }

  /** The values that `enum` and `const` name. */
  get choices(): unknown[] {
    return this.#subschemas.flatMap((subschema) =>
      "const" in subschema ? [subschema.const] : listOf(subschema.enum),
    );
  }

  /** Empty when the schema leaves the type open. */
  get types(): ReadonlySet<unknown> {
    return new Set(this.#subschemas.flatMap(declaredTypes));
  }

  declares(key: string): boolean {
    return this.#subschemas.some((subschema) => member(subschema.properties, key) !== undefined);
  }

  property(key: string): SchemaView {
    const named = this.#subschemas.flatMap((subschema) => [
      member(subschema.properties, key),
      ...Object.entries(isObject(subschema.patternProperties) ? subschema.patternProperties : {})
        .filter(([pattern]) => matches(pattern, key))
        .map(([, schema]) => schema),
    ]);
    const others = this.#subschemas.map(
      (subschema) => subschema.additionalProperties ?? subschema.unevaluatedProperties,
    );
    return new SchemaView(this.#root, named.some((schema) => schema !== undefined) ? named : others);
  }

  item(index: number): SchemaView {
    const schemas = this.#subschemas.map((subschema) => itemSchema(subschema, index));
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
