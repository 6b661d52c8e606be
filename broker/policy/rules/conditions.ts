// Evaluates the `if` of rules. It is loaded, and with it CEL, only where a rule has one.
import { messageOf } from "#sdk/errors";
import { CelValues } from "../../base/expressions/cel-values.js";
import { Expression } from "../../base/expressions/expression.js";
import { parseExact } from "../../base/json/exact.js";
import { type JsonObject, valueAt } from "../../base/json/values.js";
import { spend } from "../../base/step-budget.js";
import { allowanceForLength, type Task } from "../../base/workers/task.js";

export interface Conditions {
  readonly sources: readonly string[];
  /** All the variables but `input`. */
  readonly facts: JsonObject;
  readonly inputJson: string;
}

/** The first that is true or has a `problem`. Without one, `index` is their count. */
export interface FirstMatch {
  readonly index: number;
  readonly problem?: string;
  /** Whether another input might have given another answer. */
  readonly readsInput: boolean;
}

interface Compiled {
  readonly expression: Expression;
  readonly readsInput: boolean;
  /** It is false, unevaluated, if there is a text at that path, and another than this. */
  readonly needs:
    | { readonly path: string; readonly keys: readonly (string | number)[]; readonly text: string }
    | undefined;
}

const NO_STEPS = new Set<string>();
/** Only config.yaml adds to it. */
const compiled = new Map<string, Compiled>();

/** Throws what is wrong with it. */
export function compileCondition(source: string): Compiled {
  const known = compiled.get(source);
  if (known) return known;
  const expression = new Expression(source, "rule");
  const { requirement } = expression;
  const result = {
    expression,
    readsInput: expression.paths.some(({ keys }) => keys[0] === "input"),
    needs:
      requirement?.operator === "==" ? { ...requirement, path: JSON.stringify(requirement.keys) } : undefined,
  };
  compiled.set(source, result);
  return result;
}

const byList = new WeakMap<readonly string[], Compiled[]>();

export const FIRST_MATCH: Task<Conditions, FirstMatch> = {
  at: ["policy/rules/conditions", "FIRST_MATCH"],
  run({ sources, facts, inputJson }) {
    const conditions = byList.get(sources) ?? sources.map(compileCondition);
    byList.set(sources, conditions);
    spend(conditions.length);
    const variables = { ...facts };
    let values: CelValues | undefined;
    let [readsInput, path, atPath] = [false, "", undefined as unknown];
    for (let index = 0; index < conditions.length; index++) {
      const { expression, needs, readsInput: reads } = conditions[index] as Compiled;
      if (reads && !readsInput) [variables.input, readsInput] = [parseExact(inputJson), true];
      if (needs && needs.path !== path) [path, atPath] = [needs.path, valueAt(variables, needs.keys)];
      if (needs && typeof atPath === "string" && atPath !== needs.text) continue;
      try {
        values ??= new CelValues();
        const value = expression.evaluate({ variables, values, fallible: NO_STEPS, maxBytes: 0 });
        if (value === true) return { index, readsInput };
        if (value !== false)
          return { index, readsInput, problem: `${expression.source} is neither true nor false` };
      } catch (error) {
        return { index, readsInput, problem: messageOf(error) };
      }
    }
    return { index: conditions.length, readsInput };
  },
  allowance: ({ inputJson }) => 2 + 4 * allowanceForLength(inputJson.length),
  overLimit: (limit) => ({ index: 0, readsInput: true, problem: `the rules took more than ${limit}` }),
};
