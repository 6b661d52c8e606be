// Evaluates the `if` of rules. It is loaded, and with it CEL, only where a rule has one.

import { isDeepStrictEqual } from "node:util";
import { messageOf } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import type { Key } from "../../base/expressions/cel-syntax.js";
import { CelValues } from "../../base/expressions/cel-values.js";
import { Expression } from "../../base/expressions/expression.js";
import type { Scope } from "../../base/expressions/scope.js";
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
  /** Those before it that are false for any input. */
  readonly neverTrue?: readonly number[] | undefined;
}

interface Compiled {
  readonly expression: Expression;
  readonly readsInput: boolean;
}

/** Neighbouring conditions, all false if the input has a text at those keys that is none of these. */
interface Run {
  readonly keys: readonly Key[] | undefined;
  readonly texts: Set<string>;
  readonly conditions: Compiled[];
}

const NO_STEPS = new Set<string>();
/** An input up to this length is looked at without the care for exact numbers and cost that evaluating takes. */
const MAX_GLANCED_LENGTH = 2048;
/** Only config.yaml adds to it. */
const compiled = new Map<string, Compiled>();
const runsByList = new WeakMap<readonly string[], Run[]>();

/** Throws what is wrong with it. */
export function compileCondition(source: string): Compiled {
  const known = compiled.get(source);
  if (known) return known;
  const expression = new Expression(source, "rule");
  const result = { expression, readsInput: expression.paths.some(({ keys }) => keys[0] === "input") };
  compiled.set(source, result);
  return result;
}

function runsOf(sources: readonly string[]): Run[] {
  const runs: Run[] = [];
  for (const condition of sources.map(compileCondition)) {
    spend(8);
    const { operator, keys: [root, ...rest] = [], text = "" } = condition.expression.requirement ?? {};
    const keys = operator === "==" && root === "input" ? rest : undefined;
    if (!keys || !isDeepStrictEqual(keys, runs.at(-1)?.keys))
      runs.push({ keys, texts: new Set(), conditions: [] });
    runs.at(-1)?.texts.add(text);
    runs.at(-1)?.conditions.push(condition);
  }
  runsByList.set(sources, runs);
  return runs;
}

export const FIRST_MATCH: Task<Conditions, FirstMatch> = {
  at: ["policy/rules/conditions", "FIRST_MATCH"],
  run({ sources, facts, inputJson }) {
    let glance: unknown;
    let scope: Scope | undefined;
    let neverTrue: number[] | undefined;
    let readsInput = false;
    let index = 0;
    for (const { keys, texts, conditions } of runsByList.get(sources) ?? runsOf(sources)) {
      if (keys) {
        readsInput = true;
        glance ??= inputJson.length <= MAX_GLANCED_LENGTH ? parseJson(inputJson) : parseExact(inputJson);
        const value = valueAt(glance, keys);
        if (typeof value === "string" && !texts.has(value)) {
          index += conditions.length;
          continue;
        }
      }
      for (const { expression, readsInput: reads } of conditions) {
        scope ??= { variables: { ...facts }, values: new CelValues(), fallible: NO_STEPS, maxBytes: 0 };
        if (reads) scope.variables.input ??= parseExact(inputJson);
        readsInput ||= reads;
        try {
          const value = expression.evaluate(scope);
          if (value === true) return { index, readsInput, neverTrue };
          if (value !== false)
            return { index, readsInput, problem: `${expression.source} is neither true nor false` };
        } catch (error) {
          return { index, readsInput, problem: messageOf(error) };
        }
        neverTrue ??= [];
        if (!reads) neverTrue.push(index);
        index++;
      }
    }
    return { index, readsInput, neverTrue };
  },
  allowance: ({ inputJson }) => 2 + 4 * allowanceForLength(inputJson.length),
  overLimit: (limit) => ({ index: 0, readsInput: true, problem: `the rules took more than ${limit}` }),
};
