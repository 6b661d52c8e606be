import { isObject, type JsonObject } from "../json/values.js";

/** The keywords whose value is a schema or a list of them. */
const HOLDS_SCHEMAS =
  /^(items|prefixItems|contains|(additional|unevaluated)(Items|Properties)|propertyNames|(all|any|one)Of|not|if|then|else|contentSchema)$/;
const HOLDS_NAMED_SCHEMAS =
  /^(properties|patternProperties|definitions|\$defs|dependencies|dependentSchemas)$/;

interface Site {
  readonly schema: JsonObject;
  readonly path: readonly string[];
  readonly parent?: JsonObject | undefined;
}

/** A schema and all within it, parents first. A schema may be changed when it is given. */
export function* walk(schema: unknown, path: readonly string[] = [], parent?: JsonObject): Generator<Site> {
  if (!isObject(schema)) return;
  yield { schema, path, parent };
  for (const [keyword, value] of Object.entries(schema)) {
    const holdsSchemas = HOLDS_SCHEMAS.test(keyword);
    if (holdsSchemas ? Array.isArray(value) : HOLDS_NAMED_SCHEMAS.test(keyword) && isObject(value)) {
      for (const [key, child] of Object.entries(value as object)) {
        yield* walk(child, [...path, keyword, key], schema);
      }
    } else if (holdsSchemas) yield* walk(value, [...path, keyword], schema);
  }
}

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}
