// To a schema, a binary value is a base64 string. Most schemas ask only that it be a string, and then
// the empty one that holds its place gets the same verdict.
import { parseJson } from "#sdk/json-parse";
import { findEmptyStrings } from "#sdk/json-places";
import { fromPointer, isObject, type JsonObject, listOf, toPointer, valueAt } from "../json/values.js";
import { lazily, spend } from "../step-budget.js";
import type { Task } from "../workers/task.js";
import { cachedByJson } from "../workers/weak-cache.js";
import { readInput } from "./input.js";
import { withoutOldForms } from "./old-forms.js";
import { References } from "./references.js";
import { CHECK_JSON, type Schema } from "./schema.js";

interface Placing {
  readonly schema: Schema;
  readonly json: string;
  readonly maxDepth: number;
  /** The JSON Pointer of each binary value. */
  readonly pointers: readonly string[];
}

export interface Places {
  /** For each value, where in the text its base64 belongs. */
  readonly places: number[];
  /** The schema may look at the base64 of one of them. */
  readonly areRead: boolean;
}

/** It quotes nothing, since a plugin's path may hold a secret. */
interface Misplaced {
  readonly fault: string;
  readonly isBadJson?: boolean;
}

/** None of these looks at the text of a string, or leads to a schema that might. Any other keyword is taken to. */
const BLIND = new Set([
  ..."type required minItems maxItems minProperties maxProperties propertyNames nullable".split(" "),
  ..."$schema $id $defs definitions $comment title description default examples".split(" "),
  ..."contentEncoding contentMediaType readOnly writeOnly deprecated".split(" "),
]);
const BINARY_FORMATS: unknown[] = ["byte", "binary", "base64"];
const COMBINERS = ["allOf", "anyOf", "oneOf"];
const FOR_PARTS = ["additionalProperties", "items", "prefixItems", "additionalItems"];
const STEPS_PER_KEYWORD = 4;
const STEPS_PER_POINTER_CHARACTER = 4;

const parsedOf = cachedByJson((json) =>
  lazily(() => {
    spend(json.length);
    const root: unknown = json.trim() ? parseJson(withoutOldForms(json)) : true;
    return { root, references: new References(isObject(root) ? root : {}) };
  }),
);

/** Finds where binary values belong, or tells why one has no place. */
export const PLACE_BINARY_VALUES: Task<Placing, Places | Misplaced> = {
  at: ["base/schemas/binary-values", "PLACE_BINARY_VALUES"],
  run({ schema, json, maxDepth, pointers }) {
    const input = readInput(json, maxDepth);
    if (Array.isArray(input)) return { fault: "not a JSON object", isBadJson: true };
    const paths: string[][] = [];
    const seen = new Set<string>();
    for (const [index, pointer] of pointers.entries()) {
      spend(pointer.length * STEPS_PER_POINTER_CHARACTER, pointer.length);
      const path = fromPointer(pointer);
      if (toPointer(path) !== pointer || valueAt(input.value, path) !== "")
        return { fault: `the path of binary_values[${index}] must be a JSON Pointer to ""` };
      if (seen.has(pointer)) return { fault: `binary_values[${index}] has the path of an earlier one` };
      seen.add(pointer);
      paths.push(path);
    }
    const { root, references } = parsedOf(schema)();
    return {
      places: findEmptyStrings(json, paths) as number[],
      areRead: paths.some((path) => mayReadText(root, references, path)),
    };
  },
  allowance: (placing) =>
    2 * CHECK_JSON.allowance({ ...placing, fillDefaults: false }) + placing.pointers.length / 1000,
  overLimit: (limit) => ({ fault: `could not be checked within ${limit}` }),
};

/** Follows every schema that may apply to the value at the path, or to one around it. */
function mayReadText(root: unknown, references: References, path: readonly string[]): boolean {
  let schemas = new Set([root]);
  for (const key of [...path, ""]) {
    const inner = new Set<unknown>();
    const follows = (schema: JsonObject, keyword: string, value: unknown): unknown => {
      spend(STEPS_PER_KEYWORD * (1 + listOf(value).length));
      if (keyword === "properties") return inner.add(valueAt(value, [key]));
      if (FOR_PARTS.includes(keyword)) return [value].flat().every((part) => inner.add(part));
      if (COMBINERS.includes(keyword)) return listOf(value).every((branch) => schemas.add(branch));
      if (keyword === "$ref")
        return references.targetOf(schema) !== undefined && schemas.add(references.targetOf(schema));
      return keyword === "format"
        ? BINARY_FORMATS.includes(value)
        : BLIND.has(keyword) || keyword.startsWith("x-");
    };
    // The loop also reaches the schemas that are added while it runs.
    for (const schema of schemas) {
      if (
        isObject(schema) &&
        !Object.entries(schema).every(([keyword, value]) => follows(schema, keyword, value))
      )
        return true;
    }
    schemas = inner;
  }
  return false;
}
