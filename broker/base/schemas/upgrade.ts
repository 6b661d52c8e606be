import type { JsonObject } from "../json/values.js";
import { objectOf } from "./walk.js";

/** Every `$ref` becomes a pointer, and a client that caches validators by `$id` would mix tools up. */
const DROPPED = ["$schema", "$id", "id", "$async", "$vocabulary", "$recursiveAnchor", "nullable"];

/** Respells one subschema's own keywords, in place, as 2020-12 has them. */
export function upgrade(schema: JsonObject): void {
  if (schema.nullable === true && schema.type !== undefined) {
    schema.type = [...new Set([schema.type, "null"].flat())];
  }
  for (const keyword of DROPPED) delete schema[keyword];
  upgradeTuple(schema);
  for (const [name, needs] of Object.entries(objectOf(schema.dependencies))) {
    const keyword = Array.isArray(needs) ? "dependentRequired" : "dependentSchemas";
    schema[keyword] = { ...objectOf(schema[keyword]), [name]: needs };
  }
  delete schema.dependencies;
}

/** Turns a list of `items` into `prefixItems`, which may not be empty. */
export function upgradeTuple(schema: JsonObject): void {
  if (Array.isArray(schema.items)) {
    if (schema.items.length > 0) schema.prefixItems = schema.items;
    if ("additionalItems" in schema) schema.items = schema.additionalItems;
    else delete schema.items;
  }
  delete schema.additionalItems;
}
