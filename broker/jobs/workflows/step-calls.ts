import type { Operation } from "#gen/operations";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import { retryDuringOutage } from "../../store/outage.js";
import type { Operations, RunningOperation } from "../operations/operations.js";
import type { Step } from "./definition.js";
import { TOOL_PREFIX } from "./format.js";

interface StepCall {
  /** Names it within the run. After a restart, the same key finds the call that was made. */
  readonly key: string;
  readonly inputJson: string;
  /** Gives the JSON of `workflow_state`, if the tool wants it. */
  state(): string;
}

/** Makes a run's tool calls, each as an operation that is part of it. */
export class StepCalls {
  readonly #operations: Operations;
  readonly #run: RunningOperation;

  constructor(operations: Operations, run: RunningOperation) {
    this.#operations = operations;
    this.#run = run;
  }

  /** Gives the output's JSON. */
  async make(step: Step, call: StepCall): Promise<string> {
    return outputOf(await retryDuringOutage(this.#run.signal, () => this.#queueAndWait(step, call)));
  }

  async #queueAndWait({ entry, timeoutMs }: Step, { key, inputJson, state }: StepCall): Promise<Operation> {
    const { id: parentId, caller, signal, priority, thinkingMode } = this.#run;
    signal.throwIfAborted();
    const { id } = await this.#operations.queueTool(caller, {
      tool: entry.tool,
      inputJson,
      parentId,
      key,
      priority,
      timeoutMs,
      retries: entry.retries,
      thinkingMode: entry.thinking_mode ?? thinkingMode,
      workflowState: state,
      // Called again, a nested workflow takes up the run that it began.
      resumable: entry.tool.startsWith(TOOL_PREFIX),
    });
    return this.#operations.wait(caller, id, signal);
  }
}

/** The output JSON of an operation that has ended. Its failure is thrown. */
export function outputOf({ name, state, outputJson, failure }: Operation): string {
  if (state === "succeeded") return outputJson;
  throw failure ? fromFailure(failure) : new TenonError(Code.Unknown, `${name} ended as ${state}`);
}
