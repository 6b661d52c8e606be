import { badExpression, tooLarge } from "../../base/errors.js";
import { CelValues } from "../../base/expressions/cel-values.js";
import { ExactNumber, parseExact } from "../../base/json/exact.js";
import { isObject, type JsonObject, setOwn } from "../../base/json/values.js";
import { typeOf } from "../../base/schemas/violations.js";
import { lazily, requireThread, spend } from "../../base/step-budget.js";
import { allowanceForLength, type Task } from "../../base/workers/task.js";
import { cachedByJson, WeakCache } from "../../base/workers/weak-cache.js";
import { MAX_ITEMS } from "./format.js";
import type { TemplateText } from "./template.js";
import { compileTemplate, jsonWithin } from "./template.js";

// The tasks that fill a run's templates. They take JSON text and give JSON text.

/** The run's inputs, or the output of a step. */
export interface RunValue {
  /** Whoever has parsed the value finds it again by this. */
  readonly id: string;
  readonly length: number;
  /** It may be left out, in the hope that the value has been parsed already. */
  readonly json?: string;
}

export interface Rendering {
  readonly template: TemplateText;
  /** Only what the template reads. */
  readonly inputs: RunValue | undefined;
  readonly steps: ReadonlyMap<string, RunValue>;
  readonly fallible: ReadonlySet<string>;
  readonly loop?: { readonly itemJson: string; readonly index: number } | undefined;
  /** For a trigger. Its member `data` has what the event tells. */
  readonly event?: RunValue | undefined;
  readonly secretMark?: string | undefined;
  readonly maxBytes: number;
}

/** It gives undefined if it needs a text that was left out. */
export type RenderTask<Result> = Task<Rendering, Result | undefined>;

const VALUES = new CelValues();
const parsed = new WeakCache<{ value: unknown }>();

/** Each template has been checked for its own place, so here all may see every variable. */
export const compiledTemplate = cachedByJson((json) =>
  lazily(() =>
    compileTemplate(parseExact(json), {
      place: "anywhere",
      onFault(_, message) {
        throw badExpression(message);
      },
    }),
  ),
);

export const RENDER_CONDITION = renderTask("RENDER_CONDITION", (value): boolean => {
  if (typeof value === "boolean") return value;
  throw badExpression(`if must give true or false, not ${kindOf(value)}`);
});

export const RENDER_ITEMS = renderTask("RENDER_ITEMS", (value, maxBytes): string[] => {
  if (!Array.isArray(value)) throw badExpression(`for_each must give a list, not ${kindOf(value)}`);
  if (value.length > MAX_ITEMS)
    throw tooLarge(`for_each has ${value.length} items, and the limit is ${MAX_ITEMS}`);
  let length = 0;
  return value.map((item) => {
    const json = jsonWithin("The list of for_each", item, maxBytes, length);
    length += json.length;
    return json;
  });
});

export const RENDER_INPUT = renderTask("RENDER_INPUT", (value, maxBytes) =>
  jsonWithin("Its input", value, maxBytes),
);

/** A run is a tool call, and a tool's output is an object. */
export const RENDER_OUTPUT = renderTask("RENDER_OUTPUT", (value, maxBytes) =>
  jsonWithin("It", isObject(value) ? value : { result: value }, maxBytes),
);

function renderTask<Result>(
  name: string,
  finish: (value: unknown, maxBytes: number) => Result,
): RenderTask<Result> {
  return {
    at: ["jobs/workflows/rendering", name],
    run(rendering) {
      const { template, fallible, secretMark, maxBytes } = rendering;
      const variables = variablesOf(rendering);
      if (!variables) return undefined;
      return finish(
        compiledTemplate(template)().render({ variables, fallible, values: VALUES, secretMark, maxBytes }),
        maxBytes,
      );
    },
    allowance({ template, inputs, steps, loop, event }) {
      const values = [inputs, event, ...steps.values()].map((value) =>
        allowanceForLength(value?.length ?? 0),
      );
      return values.reduce(
        (sum, each) => sum + each,
        2 + 8 * allowanceForLength(template.json.length) + allowanceForLength(loop?.itemJson.length ?? 0),
      );
    },
    overLimit(limit) {
      throw badExpression(`its expressions could not be evaluated within ${limit}`);
    },
  };
}

function variablesOf({ inputs, steps, loop, event }: Rendering): JsonObject | undefined {
  const outputs: JsonObject = {};
  const variables: JsonObject = { steps: outputs };
  const put = (holder: JsonObject, key: string, { id, json }: RunValue): boolean => {
    const known =
      parsed.get(id) ?? (json === undefined ? undefined : parsed.set(id, { value: parseExact(json) }));
    // What the event loop has not parsed, a thread may have.
    if (!known) requireThread();
    else setOwn(holder, key, known.value);
    return known !== undefined;
  };
  if (event) {
    if (!put(variables, "event", event)) return undefined;
    // The broker's own members come last, so that no event's data can forge its source.
    const whole = variables.event as { data: JsonObject };
    spend(Object.keys(whole.data).length);
    return { event: { ...whole.data, ...whole } };
  }
  if (inputs && !put(variables, "inputs", inputs)) return undefined;
  for (const [id, output] of steps) if (!put(outputs, id, output)) return undefined;
  return loop ? { ...variables, item: parseExact(loop.itemJson), index: loop.index } : variables;
}

function kindOf(value: unknown): string {
  return value instanceof ExactNumber ? "number" : typeOf(value);
}
