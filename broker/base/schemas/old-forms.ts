import { createRequire } from "node:module";
import { parseExact, stringifyExact } from "../json/exact.js";
import { isObject, type JsonObject, listOf, setOwn, valueAt } from "../json/values.js";
import { spend, stepsForText } from "../step-budget.js";
import { References } from "./references.js";
import { upgradeTuple } from "./upgrade.js";
import { objectOf } from "./walk.js";

type OldDraft = "4" | "6";

const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
const OLD_LABEL = /^https?:\/\/json-schema\.org\/draft-0([46])\/schema#?$/;
const META_SCHEMA_FILES = {
  4: "ajv-draft-04/dist/refs/json-schema-draft-04.json",
  6: "ajv/dist/refs/json-schema-draft-06.json",
};

/** Spares most schemas the work. An escape may hide any keyword, and a false match only costs time. */
const MAY_BE_OLD =
  /draft-0[46]|(imum|"required)"\s*:\s*[tf]|"items"\s*:\s*\[|"\$?id"\s*:\s*"|"any"|"dependencies"|\\u00[2-7]/;
const STEPS_PER_CHARACTER = 6;

const SINCE_DRAFT_6 = /^(const|contains|propertyNames)$/;
const SINCE_DRAFT_7 =
  /^(if|then|else|prefixItems|dependent(Required|Schemas)|unevaluated(Items|Properties)|m(in|ax)Contains|contentSchema|\$(dynamic|recursive)(Ref|Anchor))$/;
/** Later drafts give these annotations a type. Under an old label they may hold anything. */
const ANNOTATION_TYPES = {
  $comment: "string",
  contentEncoding: "string",
  contentMediaType: "string",
  deprecated: "boolean",
  readOnly: "boolean",
  writeOnly: "boolean",
};
/** What stays beside a `$ref` that hides its siblings, because it says nothing of the value. */
const KEPT_BESIDE_REF = /^(\$ref|definitions|\$defs|title|description)$/;
const BOUNDS = [
  ["exclusiveMinimum", "minimum"],
  ["exclusiveMaximum", "maximum"],
] as const;

/**
 * Gives a schema that means the same and that every reader here understands. Drafts 4 and 6 become draft 7, and
 * an old form that is invalid under the schema's label is respelled. Any other text comes back as it is.
 */
export function withoutOldForms(json: string): string {
  spend(stepsForText(json));
  if (!MAY_BE_OLD.test(json)) return json;
  spend(json.length * STEPS_PER_CHARACTER);
  let draft: OldDraft | undefined;
  try {
    const root = parseExact(json);
    if (!isObject(root)) return json;
    draft = draftOf(root.$schema);
    return (draft ? fromOldDraft(root, draft) : fromLaterDraft(root)) ? stringifyExact(root) : json;
  } catch (error) {
    const isBadUri = error instanceof TypeError || error instanceof URIError;
    if (isBadUri && draft) throw new Error("one of its ids or $refs is not a URI", { cause: error });
    // The checker has the last word on such a text, and says what is wrong with it.
    if (isBadUri || error instanceof SyntaxError) return json;
    throw error;
  }
}

function draftOf(label: unknown): OldDraft | undefined {
  return typeof label === "string" ? (OLD_LABEL.exec(label)?.[1] as OldDraft | undefined) : undefined;
}

function fromOldDraft(root: JsonObject, draft: OldDraft): true {
  // The SDKs and the MCP adapter put a schema that is not an object's here, with an `$id` whatever its draft.
  const result = objectOf(valueAt(root, ["properties", "result"]));
  const idOf = (schema: JsonObject): unknown => {
    const id = draft === "4" ? schema.id : schema.$id;
    if (schema === result && "$id" in result) return id ?? result.$id;
    return schema === root || typeof schema.$ref !== "string" ? id : undefined;
  };
  let references = new References(root, idOf);
  // Ajv has no meta-schema for these drafts, so a schema that refers to its own gets a copy.
  const id = [...references.schemas].map(({ $ref }) => $ref).find((ref) => draftOf(ref) === draft);
  if (id !== undefined) {
    const metaSchema = {
      ...structuredClone(createRequire(import.meta.url)(META_SCHEMA_FILES[draft])),
      id,
      $id: id,
    };
    root.$defs = { ...objectOf(root.$defs), [`draft-0${draft}`]: metaSchema };
    references = new References(root, idOf);
  }
  for (const schema of references.schemas) dropMeaningless(schema, draft);
  respell(references, DRAFT_7);
  relink(root, references);
  root.$schema = DRAFT_7;
  return true;
}

/** Says whether anything changed. */
function fromLaterDraft(root: JsonObject): boolean {
  const references = new References(root);
  if (!respell(references, String(root.$schema)) && !references.needsOldIds) return false;
  relink(root, references);
  return true;
}

function dropMeaningless(schema: JsonObject, draft: OldDraft): void {
  const hidesSiblings = typeof schema.$ref === "string";
  for (const keyword of Object.keys(schema)) {
    const isLater = SINCE_DRAFT_7.test(keyword) || (draft === "4" && SINCE_DRAFT_6.test(keyword));
    if (hidesSiblings ? !KEPT_BESIDE_REF.test(keyword) : isLater) delete schema[keyword];
  }
  for (const [keyword, type] of Object.entries(ANNOTATION_TYPES))
    if (typeof schema[keyword] !== type) delete schema[keyword];
  if (!Array.isArray(schema.examples)) delete schema.examples;
}

/** Touches only what the label's meta-schema would refuse, and says whether there was any such thing. */
function respell(references: References, label: string): boolean {
  let found = moveRequired(references);
  for (const schema of references.schemas) {
    for (const [exclusive, inclusive] of BOUNDS) {
      if (typeof schema[exclusive] !== "boolean") continue;
      found = true;
      if (schema[exclusive] && inclusive in schema) {
        schema[exclusive] = schema[inclusive];
        delete schema[inclusive];
      } else delete schema[exclusive];
    }
    if (Array.isArray(schema.items) && (label.includes("2020-12") || schema.items.length === 0)) {
      found = true;
      // Some generators write a tuple in both ways, and then the label says which one counts.
      if (Array.isArray(schema.prefixItems)) schema.items = schema.prefixItems;
      upgradeTuple(schema);
    }
    if ([schema.type].flat().includes("any")) {
      found = true;
      delete schema.type;
    }
    const dependencies = objectOf(schema.dependencies);
    for (const [name, needs] of Object.entries(dependencies)) {
      if (typeof needs !== "string") continue;
      found = true;
      setOwn(dependencies, name, [needs]);
    }
    // Until 2019-09 an `$id` could end in a fragment. Relinking does away with it.
    found ||= /2019-09|2020-12/.test(label) && typeof schema.$id === "string" && /#./.test(schema.$id);
  }
  return found;
}

/** In draft 3 a property says of itself that it is required. Says whether any schema had that form. */
function moveRequired(references: References): boolean {
  const flagged = [...references.schemas].filter(({ required }) => typeof required === "boolean");
  if (flagged.length === 0) return false;
  const flags = new Map<unknown, unknown>(flagged.map((schema) => [schema, schema.required]));
  for (const schema of flagged) delete schema.required;
  for (const schema of references.schemas) {
    const names = Object.entries(objectOf(schema.properties))
      .filter(([, property]) => flags.get(property) ?? flags.get(references.targetOf(objectOf(property))))
      .map(([name]) => name);
    if (names.length > 0) schema.required = [...new Set([...listOf(schema.required), ...names])];
  }
  return true;
}

/** Once each `$ref` is a pointer from the root, no reader needs to know how a draft names a subschema. */
function relink(root: JsonObject, references: References): void {
  for (const schema of references.schemas) {
    for (const keyword of ["id", "$id", "$anchor"]) delete schema[keyword];
  }
  references.relink(root, root);
}
