// What the data and logic tools compute, from the JSON text of an input to that of an output.
import { isObject, itemsOf, membersOf, objectOf } from "../json-text.js";

export function extractValue(inputJson: string): string {
  const input = membersOf(inputJson);
  const path: string | (string | number)[] = JSON.parse(input.get("path") ?? "[]");
  const steps = typeof path === "string" ? (path.match(/[^.[\]]+/g) ?? []) : path.map(String);
  let value = input.get("source");
  for (const step of steps) value &&= childOf(value, step);
  return `{"value":${value ?? input.get("default") ?? "null"},"found":${value !== undefined}}`;
}

export function mergeObjects(inputJson: string): string {
  const input = membersOf(inputJson);
  const isDeep = JSON.parse(input.get("strategy") ?? "null") === "deep";
  return `{"result":${mergeAll(itemsOf(input.get("objects") ?? "[]"), isDeep)}}`;
}

export function chooseBranch(inputJson: string): string {
  const input = membersOf(inputJson);
  const condition = input.get("condition");
  return `{"result":${input.get(`if_${condition}`) ?? "null"},"branch_taken":"${condition}"}`;
}

function childOf(json: string, step: string): string | undefined {
  if (isObject(json)) return membersOf(json).get(step);
  if (!json.startsWith("[") || !/^\d+$/.test(step)) return undefined;
  let toSkip = Number(step);
  for (const item of itemsOf(json)) if (toSkip-- === 0) return item;
  return undefined;
}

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
