// A workflow's values while it is being written, when any part may be missing or of the wrong type.
import { isObject, type JsonObject, listOf, valueAt } from "../../../../../broker/base/json/values.js";
import { stringifyJson } from "../../../text/json.js";

export type Path = readonly (string | number)[];

export const TRIGGER_KINDS = ["schedule", "event", "webhook"] as const;
export type TriggerKind = (typeof TRIGGER_KINDS)[number];

/** Where a new key goes among those of the file, a step or a trigger. */
const KEY_ORDER = [
  ...["name", "description", "input_schema", "on", "steps", "output"],
  ...["schedule", "timezone", "overlap", "event", "webhook", "stack"],
  ...["id", "tool", "depends_on", "if", "for_each", "concurrency", "input"],
  ...["retries", "timeout", "thinking_mode", "continue_on_error"],
];

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** A value as a text field shows it. */
export function asText(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : stringifyJson(value);
}

export function stepsOf(file: JsonObject): JsonObject[] {
  return listOf(file.steps).map(objectOf);
}

export function stepIdsOf(file: JsonObject): string[] {
  return stepsOf(file).map(({ id }) => asText(id));
}

export function dependsOn(step: JsonObject): string[] {
  return [step.depends_on ?? []].flat().map(asText);
}

export function triggersOf(file: JsonObject): JsonObject[] {
  return listOf(file.on).map(objectOf);
}

export function kindOf(trigger: JsonObject): TriggerKind | undefined {
  return TRIGGER_KINDS.find((kind) => kind in trigger);
}

/** The schema of each of the workflow's inputs, by name. */
export function inputsOf(file: JsonObject): JsonObject {
  return objectOf(valueAt(file, ["input_schema", "properties"]));
}

export function requiredInputsOf(file: JsonObject): string[] {
  return listOf(valueAt(file, ["input_schema", "required"])).map(asText);
}

export function inputSchemaJsonOf({ input_schema }: JsonObject): string {
  return isObject(input_schema) ? stringifyJson(input_schema) : "";
}

/** A copy with another value at the path. Undefined removes what is there. */
export function setIn(file: JsonObject, path: Path, value: unknown): JsonObject {
  if (value === undefined && valueAt(file, path) === undefined) return file;
  const set = (parent: unknown, depth: number): unknown => {
    const key = path[depth];
    if (key === undefined) return value;
    const child = set(valueAt(parent, [key]), depth + 1);
    if (typeof key === "number")
      return listOf(parent).toSpliced(key, 1, ...(child === undefined ? [] : [child]));
    const entries = Object.entries(objectOf(parent));
    const place = entries.findIndex(([name]) => name === key);
    if (child === undefined) entries.splice(place, 1);
    else if (place >= 0) entries[place] = [key, child];
    else {
      const isOrdered = depth === 0 || (depth === 2 && typeof path[1] === "number");
      const later = isOrdered ? KEY_ORDER.slice(KEY_ORDER.indexOf(key) + 1) : [];
      const before = entries.findIndex(([name]) => later.includes(name));
      entries.splice(before < 0 ? entries.length : before, 0, [key, child]);
    }
    return Object.fromEntries(entries);
  };
  return set(file, 0) as JsonObject;
}

/** A key whose list or mapping is empty is better left out. */
export function unlessEmpty(value: unknown): unknown {
  return (Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0 ? undefined : value;
}

export function unusedName(base: string, taken: readonly string[]): string {
  const names = new Set(taken);
  let name = base;
  for (let number = 2; names.has(name); number++) name = `${base}_${number}`;
  return name;
}
