import type { Violation } from "#sdk/errors";
import { MAX_INLINE_STEPS, OVER_BUDGET, withinBudget } from "../step-budget.js";
import { Checker, type CheckOptions } from "./checker.js";
import { notChecked, notCompiled } from "./schema.js";
import { finishesWithin } from "./time-limit.js";

/** A schema for the command line and for the operator's own files, which are read without waiting. */
export interface BlockingSchema {
  /** Gives the JSON with its defaults filled in, or up to 20 violations. */
  check(json: string, options: CheckOptions): string | Violation[];
}

/** The CPU time that the calling thread may be held up for: this, and a millisecond for each 64 characters. */
const BASE_TIME_MS = 250;
const LENGTH_PER_MS = 64;

/** What a caller of the daemon sends goes to the worker pool instead. */
export function compileBlocking(schemaJson: string): BlockingSchema {
  let checker = new Checker(schemaJson);

  function bounded<Result>(length: number, work: () => Result, overLimit: (limit: string) => Result): Result {
    let result = withinBudget(MAX_INLINE_STEPS, work, undefined);
    if (result !== OVER_BUDGET) return result;
    const timeoutMs = BASE_TIME_MS + Math.ceil((schemaJson.length + length) / LENGTH_PER_MS);
    const attempt = (): void => {
      result = work();
    };
    // An interruption may leave a cache half written.
    const renew = (): void => {
      checker = new Checker(schemaJson);
    };
    return finishesWithin(timeoutMs, attempt, renew) ? (result as Result) : overLimit(`${timeoutMs} ms`);
  }

  bounded(0, () => checker.validateSchema(), notCompiled);
  return {
    check: (json, options) => bounded(json.length, () => checker.check(json, options), notChecked) ?? json,
  };
}
