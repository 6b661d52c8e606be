import { tool } from "tenon-sdk";
import { isObject, itemsOf, membersOf, objectOf, resultOf } from "../json-text.js";
import { fields, listOf, record } from "../schemas.js";

export const merge = tool({
  title: "Merge Objects",
  description:
    "Combine JSON objects into one; where keys clash, the later object wins. " +
    "The deep strategy merges nested objects too. Arrays are replaced, never joined.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      objects: { ...listOf({ type: "object" }), description: "The objects, from weakest to strongest" },
      strategy: { type: "string", enum: ["shallow", "deep"], default: "shallow" },
    },
    ["objects"],
  ),
  output: record({ result: { type: "object" } }),
  run({ strategy }, { inputJson }) {
    const objects = itemsOf(membersOf(inputJson).get("objects") ?? "[]");
    return resultOf({ result: mergeAll(objects, strategy === "deep") });
  },
});

/** Gathers each key's values before it merges them, so that many objects cost no more than their size. */
function mergeAll(objects: Iterable<string>, deep: boolean): string {
  const gathered = new Map<string, [string, ...string[]]>();
  for (const object of objects) {
    for (const [key, value] of membersOf(object)) {
      const earlier = gathered.get(key);
      if (deep && earlier && isObject(earlier[0]) && isObject(value)) earlier.push(value);
      else gathered.set(key, [value]);
    }
  }
  return objectOf(
    Array.from(gathered, ([key, values]) => [key, values.length > 1 ? mergeAll(values, deep) : values[0]]),
  );
}
