import { tool } from "tenon-sdk";
import { isObject, itemsOf, membersOf, resultOf } from "../json-text.js";
import { fields, record } from "../schemas.js";

export const extract = tool({
  title: "Extract Data",
  description:
    "Pick one value out of nested JSON by its path, such as user.addresses[0].city. " +
    "A path that leads nowhere gives the default, with found false.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      source: { description: "The JSON to look in" },
      path: {
        description: "Keys and indexes joined by dots, or as a list where a key holds a dot or a bracket",
        anyOf: [
          { type: "string" },
          { type: "array", items: { anyOf: [{ type: "string" }, { type: "integer", minimum: 0 }] } },
        ],
      },
      default: { description: "The value to give when nothing is found; null if left out" },
    },
    ["source", "path"],
  ),
  output: record({ value: {}, found: { type: "boolean" } }),
  run({ path }, { inputJson }) {
    const input = membersOf(inputJson);
    const steps = typeof path === "string" ? (path.match(/[^.[\]]+/g) ?? []) : path.map(String);
    let value = input.get("source");
    for (const step of steps) value &&= childOf(value, step);
    return resultOf({ value: value ?? input.get("default") ?? "null", found: String(value !== undefined) });
  },
});

function childOf(json: string, step: string): string | undefined {
  if (isObject(json)) return membersOf(json).get(step);
  if (!json.startsWith("[") || !/^\d+$/.test(step)) return undefined;
  let toSkip = Number(step);
  for (const item of itemsOf(json)) if (toSkip-- === 0) return item;
  return undefined;
}
