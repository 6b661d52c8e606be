import { isObject, type JsonObject, valueAt } from "../json/values.js";

/** Rewrites, in place, the parts of a valid schema that Ajv would misread. */
export function adaptToAjv(schema: unknown): void {
  if (Array.isArray(schema)) schema.forEach(adaptToAjv);
  if (!isObject(schema)) return;
  for (const [keyword, value] of Object.entries(schema)) {
    if (/^(const|enum|default|examples)$/.test(keyword)) continue;
    const holdsNames = /^(properties|patternProperties|definitions|\$defs|dependen\w+)$/.test(keyword);
    adaptToAjv(holdsNames && isObject(value) ? Object.values(value) : value);
  }
  // Ajv honours OpenAPI's `nullable` beside a `type`, but elsewhere refuses what it should ignore.
  if (schema.type === undefined || schema.nullable !== true) delete schema.nullable;
  // It also passes over a property of this name.
  const proto = valueAt(schema, ["properties", "__proto__"]);
  if (proto !== undefined) {
    schema.patternProperties = { ...(schema.patternProperties as JsonObject), "^__proto__$": proto };
  }
}
