import { CHARACTERS_PER_STEP, spend } from "../step-budget.js";
import { ExactNumber, stringifyExact } from "./exact.js";
import type { JsonObject } from "./values.js";

const STEPS_PER_VALUE = 8;

/**
 * `stringifyExact`, or undefined if the text would be longer than `maxLength`. A small value may hold one part
 * many times over, so it is measured first, and no further than the limit. Escapes are not counted.
 */
export function stringifyWithin(root: unknown, maxLength: number): string | undefined {
  let length = 0;
  const add = (characters: number): boolean => {
    spend(STEPS_PER_VALUE + characters / CHARACTERS_PER_STEP);
    length += characters;
    return length <= maxLength;
  };
  const fits = (value: unknown): boolean => {
    if (typeof value === "string") return add(value.length + 2);
    if (typeof value !== "object" || value === null || value instanceof ExactNumber)
      return add(String(value).length);
    if (Array.isArray(value)) return add(value.length + 1) && value.every(fits);
    return (
      add(1) && Object.keys(value).every((key) => add(key.length + 4) && fits((value as JsonObject)[key]))
    );
  };
  return fits(root) ? stringifyExact(root) : undefined;
}
