import { timestampNow } from "@bufbuild/protobuf/wkt";
import { fromFailure, type TenonError, toFailure } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { asBrokerError } from "../../base/errors.js";
import type { Lease } from "../../base/memory-budget.js";
import type { RunTask } from "../../base/workers/task.js";
import { MAX_QUEUED_READ_ITEMS, type ReadSet } from "../../policy/access/read-set.js";
import type { Definition, Step } from "./definition.js";
import { ancestorsOf } from "./dependencies.js";
import { inContext } from "./errors.js";
import { bytesToLoop, forEach } from "./for-each.js";
import type { Journal } from "./journal.js";
import { RENDER_CONDITION, RENDER_INPUT, RENDER_ITEMS, RENDER_OUTPUT, type Rendering } from "./rendering.js";
import { RunValues } from "./run-values.js";
import type { StepCalls } from "./step-calls.js";
import type { StepReads } from "./step-reads.js";
import { hasEnded } from "./step-table.js";

interface ExecutionDeps {
  readonly definition: Definition;
  readonly inputsJson: string;
  readonly runTask: RunTask;
  readonly journal: Journal;
  readonly calls: StepCalls;
  readonly reads: StepReads;
  readonly limits: Limits;
  /** The run's share of the memory budget. */
  readonly memory: Lease;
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
  readonly #values: RunValues;

  constructor(deps: ExecutionDeps) {
    this.#deps = deps;
    this.#values = new RunValues(deps.inputsJson, deps.runTask, deps.limits.maxPayloadBytes);
  }

  /** Gives the run's output JSON. */
  async run(): Promise<string> {
    const { definition, journal } = this.#deps;
    const steps = [...definition.steps.values()];
    await Promise.all(steps.map(({ id }) => this.#ending(id)));
    for (const step of steps) {
      const { failure } = journal.get(step).step;
      if (failure && !this.#values.has(step.id)) {
        throw inContext(`Step ${step.id} (${step.entry.tool}) failed`, fromFailure(failure));
      }
    }
    try {
      return await this.#values.render(RENDER_OUTPUT, definition.output);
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
    const { journal, reads } = this.#deps;
    await Promise.all([...step.needs].map((id) => this.#ending(id)));
    if (!hasEnded(journal.get(step).step)) {
      const gathered = reads.inputOf(step);
      const { state, outputJson, error } = await this.#attempt(step, gathered);
      await journal.update(
        step,
        { state, failure: error && toFailure(error), endedAt: timestampNow() },
        { outputJson, reads: gathered.snapshot(MAX_QUEUED_READ_ITEMS) },
      );
    }
    reads.end(step, journal.get(step).reads);
    const {
      outputJson,
      step: { failure },
    } = journal.get(step);
    if (outputJson !== undefined) this.#values.add(step.id, outputJson, { isFailure: failure !== undefined });
  }

  async #attempt(step: Step, gathered: ReadSet): Promise<Outcome> {
    if (![...step.needs].every((id) => this.#values.has(id))) return { state: "blocked" };
    const { memory } = this.#deps;
    let heldBytes = 0;
    const hold = (bytes: number): void => {
      memory.addOrRefuse(bytes, { mayHaveRun: true });
      heldBytes += bytes;
    };
    try {
      const wanted = !step.condition || (await this.#values.render(RENDER_CONDITION, step.condition));
      return wanted ? await this.#perform(step, gathered, hold) : { state: "skipped", outputJson: "null" };
    } catch (thrown) {
      const error = asBrokerError(thrown);
      if (!step.entry.continue_on_error) return { state: "failed", error };
      return { state: "failed", error, outputJson: JSON.stringify({ error: error.message }) };
    } finally {
      memory.add(-heldBytes);
    }
  }

  /** `hold` counts what the step keeps while it runs, and throws if there is no room for that. */
  async #perform(step: Step, gathered: ReadSet, hold: (bytes: number) => void): Promise<Outcome> {
    const { definition, journal, calls, reads, limits } = this.#deps;
    const given = reads.inputOf(step);
    const items = step.items && (await this.#values.render(RENDER_ITEMS, step.items));
    if (items) hold(bytesToLoop(step, items));
    const startedAt = journal.get(step).step.startedAt ?? timestampNow();
    await journal.update(step, { state: "running", startedAt, items: items?.length });
    let stateJson: string | undefined;
    const state = (): string => {
      if (stateJson !== undefined) return stateJson;
      const ancestors = [...ancestorsOf(step, definition.steps)];
      const made = this.#values.stateJson(ancestors);
      reads.feed(given, ancestors);
      hold(made.length);
      stateJson = made;
      return made;
    };
    const call = (key: string, loop?: Rendering["loop"]): Promise<string> =>
      calls.make(step, {
        key,
        render: (secretMark) => this.#values.render(RENDER_INPUT, step.input, { loop, secretMark }),
        state,
        given,
        gathered,
      });
    if (!items) return { state: "succeeded", outputJson: await call(step.id) };
    const { outputJson, error } = await forEach(step, items, {
      async call(itemJson, index) {
        const outputJson = await call(`${step.id}[${index}]`, { itemJson, index });
        hold(outputJson.length);
        return outputJson;
      },
      count: (itemsEnded) => journal.update(step, { itemsEnded }),
      maxBytes: limits.maxPayloadBytes,
    });
    return { state: error ? "failed" : "succeeded", outputJson, error };
  }
}
