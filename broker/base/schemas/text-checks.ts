import { parseExact, stringifyExact } from "../json/exact.js";
import { type JsonObject, valueAt } from "../json/values.js";
import { spend } from "../step-budget.js";
import { walk } from "./walk.js";

/** At the top of a schema, it leaves formats and patterns to the tool, whose language may read them differently. */
export const SKIP_TEXT_CHECKS = "x-tenon-skip-text-checks";

/** Gives a schema that accepts at least as much, if this one asks for that. */
export function withoutTextChecks(json: string): string {
  if (!json.includes(SKIP_TEXT_CHECKS)) return json;
  spend(json.length);
  const root = parseExact(json);
  if (valueAt(root, [SKIP_TEXT_CHECKS]) !== true) return json;
  for (const { schema } of walk(root)) loosen(schema);
  return stringifyExact(root);
}

function loosen(schema: JsonObject): void {
  const dropped = [SKIP_TEXT_CHECKS, "format", "pattern"];
  if (schema.patternProperties)
    dropped.push("patternProperties", "additionalProperties", "unevaluatedProperties");
  // With these, a part that accepts more can make the whole accept less.
  dropped.push("not", "if", "oneOf", "maxContains");
  if (schema.if !== undefined) dropped.push("unevaluatedProperties", "unevaluatedItems");
  if (schema.oneOf) schema.anyOf ??= schema.oneOf;
  if (typeof schema.$ref === "string") schema.$ref = schema.$ref.replace(/\/oneOf(?=\/\d)/g, "/anyOf");
  for (const keyword of dropped) delete schema[keyword];
}
