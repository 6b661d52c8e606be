import { timestampNow } from "@bufbuild/protobuf/wkt";
import { fromFailure, type TenonError, toFailure } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError, tooLarge } from "../../base/errors.js";
import { ExactNumber, parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject } from "../../base/json/values.js";
import { typeOf } from "../../base/schemas/violations.js";
import { isLongerThan } from "../../tools/payload.js";
import { CelValues } from "./cel-values.js";
import type { Definition, Step } from "./definition.js";
import { ancestorsOf } from "./dependencies.js";
import { badExpression, inContext } from "./errors.js";
import { forEach } from "./for-each.js";
import type { Journal } from "./journal.js";
import type { Scope } from "./scope.js";
import type { StepCalls } from "./step-calls.js";
import { hasEnded } from "./step-table.js";

interface ExecutionDeps {
  readonly definition: Definition;
  readonly inputs: unknown;
  readonly journal: Journal;
  readonly calls: StepCalls;
  readonly limits: Limits;
}

interface Outcome {
  readonly state: "succeeded" | "failed" | "skipped" | "blocked";
  /** Absent if its dependents may not run. */
  readonly outputJson?: string;
  readonly error?: TenonError | undefined;
}

/** One pass through a run's steps, from wherever its journal stands. */
export class Execution {
  readonly #deps: ExecutionDeps;
  readonly #endings = new Map<string, Promise<void>>();
  /** Of the ended steps whose dependents may run. */
  readonly #outputs = new Map<string, unknown>();
  readonly #fallible = new Set<string>();
  readonly #values = new CelValues();

  constructor(deps: ExecutionDeps) {
    this.#deps = deps;
  }

  /** Gives the run's output JSON. */
  async run(): Promise<string> {
    const { definition, journal } = this.#deps;
    const steps = [...definition.steps.values()];
    await Promise.all(steps.map(({ id }) => this.#ending(id)));
    for (const step of steps) {
      const { failure } = journal.get(step).step;
      if (failure && !this.#outputs.has(step.id)) {
        throw inContext(`Step ${step.id} (${step.entry.tool}) failed`, fromFailure(failure));
      }
    }
    try {
      const output = definition.output
        ? definition.output.render(this.#scope(definition.steps.keys()))
        : this.#outputs.get(steps.at(-1)?.id ?? "");
      // A run is a tool call, and a tool's output is an object.
      return this.#json("It", isObject(output) ? output : { result: output });
    } catch (error) {
      throw inContext("The workflow's output failed", asBrokerError(error));
    }
  }

  #ending(id: string): Promise<void> {
    const step = this.#deps.definition.steps.get(id);
    const ending = this.#endings.get(id) ?? (step ? this.#complete(step) : Promise.resolve());
    this.#endings.set(id, ending);
    return ending;
  }

  async #complete(step: Step): Promise<void> {
    const { journal } = this.#deps;
    await Promise.all([...step.needs].map((id) => this.#ending(id)));
    if (!hasEnded(journal.get(step).step)) {
      const { state, outputJson, error } = await this.#attempt(step);
      await journal.update(
        step,
        { state, failure: error && toFailure(error), endedAt: timestampNow() },
        outputJson,
      );
    }
    const record = journal.get(step);
    if (record.outputJson !== undefined) this.#outputs.set(step.id, parseExact(record.outputJson));
    if (record.step.failure) this.#fallible.add(step.id);
  }

  async #attempt(step: Step): Promise<Outcome> {
    if (![...step.needs].every((id) => this.#outputs.has(id))) return { state: "blocked" };
    const scope = this.#scope(step.needs);
    try {
      const wanted = step.condition ? step.condition.render(scope) : true;
      if (typeof wanted !== "boolean")
        throw badExpression(`if must give true or false, not ${kindOf(wanted)}`);
      return wanted ? await this.#perform(step, scope) : { state: "skipped", outputJson: "null" };
    } catch (thrown) {
      const error = asBrokerError(thrown);
      if (!step.entry.continue_on_error) return { state: "failed", error };
      return { state: "failed", error, outputJson: JSON.stringify({ error: error.message }) };
    }
  }

  async #perform(step: Step, scope: Scope): Promise<Outcome> {
    const { definition, journal, calls, limits } = this.#deps;
    const items = step.items?.render(scope);
    if (items !== undefined && !Array.isArray(items)) {
      throw badExpression(`for_each must give a list, not ${kindOf(items)}`);
    }
    const startedAt = journal.get(step).step.startedAt ?? timestampNow();
    await journal.update(step, { state: "running", startedAt, items: items?.length });
    let stateJson: string | undefined;
    const state = (): string => {
      stateJson ??= this.#json("Its workflow_state", this.#outputsOf(ancestorsOf(step, definition.steps)));
      return stateJson;
    };
    const call = (key: string, loop?: JsonObject): Promise<string> => {
      const render = (): string =>
        stringifyExact(step.input.render({ ...scope, variables: { ...scope.variables, ...loop } }));
      return calls.make(step, { key, render, state });
    };
    if (!items) return { state: "succeeded", outputJson: await call(step.id) };
    const { outputJson, error } = await forEach(step, items, {
      call: (item, index) => call(`${step.id}[${index}]`, { item, index }),
      count: (itemsEnded) => journal.update(step, { itemsEnded }),
      maxBytes: limits.maxPayloadBytes,
    });
    return { state: error ? "failed" : "succeeded", outputJson, error };
  }

  #scope(ids: Iterable<string>): Scope {
    const variables = { inputs: this.#deps.inputs, steps: this.#outputsOf(ids) };
    return { variables, fallible: this.#fallible, values: this.#values };
  }

  #outputsOf(ids: Iterable<string>): JsonObject {
    return Object.fromEntries(Array.from(ids, (id) => [id, this.#outputs.get(id)]));
  }

  #json(subject: string, value: unknown): string {
    const { maxPayloadBytes } = this.#deps.limits;
    const json = stringifyExact(value);
    if (!isLongerThan(maxPayloadBytes, json)) return json;
    throw tooLarge(`${subject} has more than ${maxPayloadBytes} bytes (limits.max_payload_bytes)`);
  }
}

function kindOf(value: unknown): string {
  return value instanceof ExactNumber ? "number" : typeOf(value);
}
