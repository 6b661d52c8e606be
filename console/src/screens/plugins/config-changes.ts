import { isObject } from "../../../../broker/base/json/values.js";
import { jsonProblem, parseJson, stringifyJson } from "../../text/json.js";

export interface ConfigChange {
  readonly key: string;
  /** Absent deletes the key. */
  readonly valueJson?: string;
}

/**
 * The top-level keys that differ. Sending only those keeps defaults out of config.yaml, and leaves alone what
 * someone else has changed meanwhile. Undefined if either text is no JSON object.
 */
export function configChanges(beforeJson: string, afterJson: string): ConfigChange[] | undefined {
  const [before, after] = [membersOf(beforeJson), membersOf(afterJson)];
  if (!before || !after) return undefined;
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((key) => before.get(key) !== after.get(key))
    .map((key) => ({ key, valueJson: after.get(key) }));
}

function membersOf(text: string): Map<string, string> | undefined {
  const json = text.trim() || "{}";
  const value = jsonProblem(json) ? undefined : parseJson(json);
  if (!isObject(value)) return undefined;
  return new Map(Object.entries(value).map(([key, member]) => [key, stringifyJson(member)]));
}
