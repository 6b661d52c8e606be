import { isObject, type JsonObject, listOf } from "../../base/json/values.js";
import { declaredTypes, itemSchema, member, resolveRef } from "../input/schema.js";
import { exampleNumber, exampleString } from "./scalars.js";

/** Ends a schema that requires itself, or asks for more than anyone would read. */
const MAX_VALUES = 200;

/** A small value that fits the schema as far as its common keywords go: only what is required. */
export function exampleValue(root: unknown): unknown {
  let budget = MAX_VALUES;

  /** `variant` counts the items of an array, which may have to differ. */
  function build(schema: unknown, variant: number): unknown {
    if (budget-- <= 0) return null;
    const flat = flatten(root, schema);
    if ("const" in flat) return flat.const;
    const given = [...listOf(flat.examples), flat.default ?? [], ...listOf(flat.enum)];
    const suggested = given.filter((value) => value !== null && !(Array.isArray(value) && !value.length));
    if (variant < suggested.length) return suggested[variant];
    const types = declaredTypes(flat);
    switch (types.find((type) => type !== "null") ?? types[0] ?? (schema === root ? "object" : "string")) {
      case "object":
        return buildObject(flat, variant);
      case "array":
        return buildArray(flat);
      case "integer":
        return exampleNumber({ multipleOf: 1, ...flat }, variant);
      case "number":
        return exampleNumber(flat, variant);
      case "boolean":
        return variant === 0;
      case "null":
        return null;
      default:
        return exampleString(flat, variant);
    }
  }

  function buildObject(schema: JsonObject, variant: number): JsonObject {
    const keys = new Set(listOf(schema.required).map(String));
    for (const key of Object.keys(isObject(schema.properties) ? schema.properties : {})) {
      if (keys.size < Number(schema.minProperties ?? 0)) keys.add(key);
    }
    for (const key of keys) {
      const dependents = member(schema.dependentRequired ?? schema.dependencies, key);
      for (const dependent of listOf(dependents)) keys.add(String(dependent));
    }
    const schemaOf = (key: string): unknown => member(schema.properties, key) ?? schema.additionalProperties;
    return Object.fromEntries([...keys].map((key) => [key, build(schemaOf(key), variant)]));
  }

  function buildArray(schema: JsonObject): unknown[] {
    // One item shows what a list holds, but a list of its own kind would never end.
    const shown = member(schema.items, "$ref") ? 0 : listOf(schema.prefixItems ?? schema.items).length || 1;
    const wanted = Math.max(shown, Number(schema.minItems ?? 0));
    const length = Math.min(wanted, Number(schema.maxItems ?? wanted), MAX_VALUES);
    return Array.from({ length }, (_, index) =>
      build(itemSchema(schema, index) ?? schema.contains, schema.uniqueItems ? index : 0),
    );
  }

  return build(root, 0);
}

/** One schema out of a schema, what it refers to, all of its `allOf` and one of its alternatives. */
function flatten(root: unknown, schema: unknown): JsonObject {
  const parts = new Set([schema].filter(isObject));
  for (const part of parts) {
    const chosen = [part.anyOf, part.oneOf].map((options) =>
      listOf(options).find((option) => member(option, "type") !== "null"),
    );
    for (const next of [resolveRef(root, part.$ref), ...listOf(part.allOf), ...chosen]) {
      if (isObject(next)) parts.add(next);
    }
  }
  const all = [...parts];
  const properties = new Map<string, { allOf: unknown[] }>();
  for (const part of all) {
    for (const [key, property] of Object.entries(isObject(part.properties) ? part.properties : {})) {
      properties.set(key, { allOf: [...(properties.get(key)?.allOf ?? []), property] });
    }
  }
  return {
    ...Object.fromEntries(all.toReversed().flatMap(Object.entries)),
    ...(properties.size > 0 && { properties: Object.fromEntries(properties) }),
    required: all.flatMap((part) => listOf(part.required)),
  };
}
