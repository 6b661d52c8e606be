import type { Operation } from "#gen/operations";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import { hasReason } from "../../base/errors.js";
import type { AdmissionRequest } from "../../policy/admission.js";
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

/** Makes a run's tool calls, each as a child operation. */
export class StepCalls {
  readonly #operations: Operations;
  readonly #run: RunningOperation;
  readonly #rate: AdmissionRequest["rate"];

  /** The steps of an inline workflow are paced by its caller's rate, or one request would be any number of calls. */
  constructor(operations: Operations, run: RunningOperation, isInline: boolean) {
    this.#operations = operations;
    this.#run = run;
    this.#rate = isInline ? { pacedUntil: run.signal } : "free";
  }

  /** Gives the output's JSON. */
  async make(step: Step, call: StepCall): Promise<string> {
    const { caller, signal } = this.#run;
    const id = await retryDuringOutage(signal, () => this.#queue(step, call));
    return outputOf(await retryDuringOutage(signal, () => this.#operations.wait(caller, id, signal)));
  }

  async #queue({ entry, timeoutMs }: Step, { key, inputJson, state }: StepCall): Promise<string> {
    const { id: parentId, attempt, caller, signal, priority } = this.#run;
    signal.throwIfAborted();
    // A call from before a restart is not admitted again: it may have ended, and its tool be gone.
    const earlier = attempt > 1 && (await this.#operations.childId(parentId, key));
    if (earlier) return earlier;
    const request = {
      tool: entry.tool,
      inputJson,
      parentId,
      key,
      priority,
      timeoutMs,
      retries: entry.retries,
      thinkingMode: entry.thinking_mode ?? caller.thinkingMode,
      workflowState: state,
      // Called again, a nested workflow takes up the run that it began.
      resumable: entry.tool.startsWith(TOOL_PREFIX),
    };
    await this.#operations.admitTool(caller, request, this.#rate).catch((error: unknown) => {
      // The tool may be back in time for a retry.
      if (!entry.retries || !hasReason(error, "TOOL_NOT_FOUND", "PLUGIN_DOWN")) throw error;
    });
    return (await this.#operations.queueTool(caller, request)).id;
  }
}

/** The output JSON of an operation that has ended. Its failure is thrown. */
export function outputOf({ name, state, outputJson, failure }: Operation): string {
  if (state === "succeeded") return outputJson;
  throw failure ? fromFailure(failure) : new TenonError(Code.Unknown, `${name} ended as ${state}`);
}
