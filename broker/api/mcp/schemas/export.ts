import type { Tool } from "@modelcontextprotocol/server";
import { parseJson } from "#sdk/json-parse";
import { isObject, type JsonObject } from "../../../base/json/values.js";
import { withoutOldForms } from "../../../base/schemas/old-forms.js";
import { References } from "../../../base/schemas/references.js";
import { allowanceForSchema, type Schema } from "../../../base/schemas/schema.js";
import { SKIP_TEXT_CHECKS, withoutTextChecks } from "../../../base/schemas/text-checks.js";
import { upgrade } from "../../../base/schemas/upgrade.js";
import { checkSchema, dialectOf } from "../../../base/schemas/validator.js";
import { objectOf } from "../../../base/schemas/walk.js";
import { spend } from "../../../base/step-budget.js";
import type { Task } from "../../../base/workers/task.js";
import { flatten } from "./flatten.js";
import { isPortablePattern, makePortable } from "./portable.js";

type ObjectSchema = Tool["inputSchema"];

const DIALECT = "https://json-schema.org/draft/2020-12/schema";

const STEPS_PER_CHARACTER = 10;

/** A schema that is too costly to export is listed as any object. The tool's own still applies. */
export const EXPORT_SCHEMA: Task<Schema & { readonly form: "flat" | "nested" | "output" }, ObjectSchema> = {
  at: ["api/mcp/schemas/export", "EXPORT_SCHEMA"],
  run({ json, form }) {
    spend(json.length * STEPS_PER_CHARACTER);
    return form === "output"
      ? exportOutputSchema(withoutTextChecks(json))
      : exportInputSchema(json, { nested: form === "nested" });
  },
  allowance: (schema) => 2 + allowanceForSchema(schema),
  overLimit: () => ({ type: "object", properties: {} }),
};

/** A schema in 2020-12 that model APIs take. It may accept more than the tool's own, which still applies. */
export function exportInputSchema(schemaJson: string, { nested = false } = {}): ObjectSchema {
  const schema = exportSchema(schemaJson, (root, references) => {
    for (const schema of references.schemas) {
      if (references.targetOf(schema) === undefined) delete schema.$ref;
      delete schema.$recursiveRef;
      if (typeof schema.pattern === "string" && !isPortablePattern(schema.pattern)) delete schema.pattern;
      // OpenAI's API wants `items` of every array, and `properties` at the top.
      if ([schema.type].flat().includes("array")) schema.items ??= {};
    }
    return nested ? root : flatten(root, references);
  });
  return { ...schema, properties: schema.properties ?? {} };
}

/** A schema in 2020-12 under which any client's validator accepts every output that the broker does. */
export function exportOutputSchema(schemaJson: string): ObjectSchema {
  return exportSchema(schemaJson, (root, references) => {
    makePortable(references);
    return root;
  });
}

function exportSchema(
  schemaJson: string,
  adapt: (root: JsonObject, references: References) => JsonObject,
): ObjectSchema {
  try {
    const original = objectOf(parseJson(withoutOldForms(schemaJson || "{}")));
    delete original[SKIP_TEXT_CHECKS];
    const isLabelled = String(original.$schema).includes("2020-12");
    const references = new References(original);
    references.schemas.forEach(upgrade);
    const root = asObjectSchema(adapt(original, references));
    references.relink(root, original);
    const value: ObjectSchema = { ...(isLabelled && { $schema: DIALECT }), ...root, type: "object" };
    // Draft 7 passes over keywords that 2020-12 has rules for.
    const faults = checkSchema({
      value,
      dialect: dialectOf({ $schema: DIALECT }),
      refersToMetaSchema: false,
    });
    return faults ? { type: "object" } : value;
  } catch {
    // Such as a `$ref` that is no URL. One tool's schema must not fail the list.
    return { type: "object" };
  }
}

/** Clients refuse a whole list unless each schema has `type: object`, and objects for its properties. */
function asObjectSchema(root: JsonObject): JsonObject {
  if (isObject(root.properties)) {
    root.properties = Object.fromEntries(
      Object.entries(root.properties).map(([name, schema]) => [
        name,
        typeof schema !== "boolean" ? schema : schema ? {} : { not: {} },
      ]),
    );
  }
  // A copy, since a `$ref` to the root may stand for more than objects.
  return root.type === "object" ? root : { ...root, type: "object" };
}
