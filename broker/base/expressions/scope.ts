import { badExpression } from "../errors.js";
import { isObject, type JsonObject, valueAt } from "../json/values.js";
import { didYouMean } from "../nearest.js";
import type { Key } from "./cel-syntax.js";
import type { CelValues } from "./cel-values.js";

/** What an expression can see. */
export interface Scope {
  /** `inputs` and `steps`, and under `for_each` also `item` and `index`; or `event`. A skipped step is null. */
  readonly variables: JsonObject;
  /** The steps whose output, or an item of it, may be the `{error}` of a failure. */
  readonly fallible: ReadonlySet<string>;
  readonly values: CelValues;
  /** Set for the input of a step that gets secrets. See `markSecrets`. */
  readonly secretMark?: string | undefined;
  /** The longest text that a template may give. */
  readonly maxBytes: number;
}

/** Whether the path goes into a step, or an item of one, that was skipped or failed. */
export function leadsNowhere([root, id, ...rest]: readonly Key[], { variables, fallible }: Scope): boolean {
  if (root !== "steps" || id === undefined) return false;
  const output = valueAt(variables, [root, id]);
  if (output === null) return true;
  if (!fallible.has(String(id))) return false;
  const [result, key] = Array.isArray(output)
    ? [valueAt(output, rest.slice(0, 1)), rest[1]]
    : [output, rest[0]];
  return key !== undefined && key !== "error" && isObject(result) && Object.keys(result).join() === "error";
}

/** The value at the path, untouched by CEL, so that its numbers stay exact. */
export function follow(keys: readonly Key[], scope: Scope): unknown {
  if (leadsNowhere(keys, scope)) return null;
  let value: unknown = scope.variables;
  for (const [depth, key] of keys.entries()) {
    const fits = typeof key === "number" ? Array.isArray(value) : isObject(value);
    const next = fits ? valueAt(value, [key]) : undefined;
    if (next === undefined) {
      throw badExpression(`${spell(keys)} is missing: ${spell(keys.slice(0, depth))} ${lack(value, key)}`);
    }
    value = next;
  }
  return value;
}

function lack(holder: unknown, key: Key): string {
  if (Array.isArray(holder)) return `is a list of ${holder.length}`;
  if (isObject(holder)) return `has no "${key}"${didYouMean(String(key), Object.keys(holder))}`;
  return holder === null ? "is null" : "is neither an object nor a list";
}

function spell(keys: readonly Key[]): string {
  const parts = keys.map((key) =>
    /^[a-z_]\w*$/i.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return parts.join("").slice(1);
}
