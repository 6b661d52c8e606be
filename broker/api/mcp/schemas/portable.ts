import type { JsonObject } from "../../../base/json/values.js";
import { listOf } from "../../../base/json/values.js";
import type { References } from "../../../base/schemas/references.js";
import { objectOf } from "../../../base/schemas/walk.js";

/**
 * What validators disagree on. Some clients read every schema as draft 7, all of them take
 * `multipleOf` in doubles, and only Ajv knows the bounds on formats.
 */
const DISPUTED =
  /^(prefixItems|dependent\w+|unevaluated\w+|m(in|ax)Contains|multipleOf|format\w+imum|\$(dynamic|recursive)\w+)$/;
/** With these, a subschema that accepts more can make the whole accept less. */
const INVERTING = ["not", "if", "then", "else", "oneOf"];

/**
 * Drops, in place, whatever could make a client refuse an output that the broker has accepted, or fail to
 * compile the schema. What is left accepts all that the schema did.
 */
export function makePortable(references: References): void {
  let loosened = false;
  for (const schema of references.schemas) {
    delete schema.$anchor;
    const dropped = Object.keys(schema).filter((keyword) => isDisputed(schema, keyword, references));
    if (dropped.includes("prefixItems")) dropped.push("items", "contains");
    if (dropped.includes("minContains")) dropped.push("contains");
    if (dropped.includes("patternProperties")) dropped.push("additionalProperties");
    for (const keyword of dropped) delete schema[keyword];
    loosened ||= dropped.length > 0;
  }
  if (!loosened) return;
  for (const schema of references.schemas) {
    if (schema.oneOf) schema.anyOf ??= schema.oneOf;
    for (const keyword of INVERTING) delete schema[keyword];
  }
}

function isDisputed(schema: JsonObject, keyword: string, references: References): boolean {
  switch (keyword) {
    case "$ref":
      return references.targetOf(schema) === undefined;
    case "enum":
      return listOf(schema.enum).length === 0;
    case "pattern":
      return !isPortablePattern(String(schema.pattern));
    case "patternProperties":
      return !Object.keys(objectOf(schema.patternProperties)).every(isPortablePattern);
    default:
      return DISPUTED.test(keyword);
  }
}

/** Whether both JavaScript, with its `u` flag, and Python can compile it. */
export function isPortablePattern(pattern: string): boolean {
  if (/\\[pPkc]|\\u\{|\(\?<|\[\^?\]/.test(pattern)) return false;
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
