import { randomUUID } from "node:crypto";
import type { Operation } from "#gen/operations";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import { hasReason } from "../../base/errors.js";
import type { FairShare } from "../../base/fair-share.js";
import type { Lease, MemoryBudget } from "../../base/memory-budget.js";
import { Sequence } from "../../base/waiting.js";
import type { ReadSet } from "../../policy/access/read-set.js";
import type { AdmissionRequest } from "../../policy/admission.js";
import { retryDuringOutage } from "../../store/outage.js";
import type { Operations, QueueRequest, RunningOperation } from "../operations/operations.js";
import type { Definition, Step } from "./definition.js";
import { TOOL_PREFIX } from "./format.js";
import type { RunInput } from "./run-input.js";
import { findSlots } from "./secret-marks.js";

interface StepCall {
  /** Names it within the run. After a restart, the same key finds the call that was made. */
  readonly key: string;
  /** Gives the input's JSON. It is not asked for until there is room in memory. */
  render(secretMark: string | undefined): Promise<string> | string;
  /** Gives the JSON of `workflow_state`, if the tool wants it. */
  state(): Promise<string> | string;
  /** What goes into the call. */
  readonly given: ReadSet;
  /** Gathers what went into its result. */
  readonly gathered: ReadSet;
}

interface StepCallsDeps {
  readonly operations: Operations;
  readonly budget: MemoryBudget;
  /** Gives each owner one turn at a time for each depth. */
  readonly rendering: FairShare;
}

/** What it takes to keep a call that is under way, besides its input. */
const CALL_OVERHEAD_BYTES = 4096;

/** Makes a run's tool calls, each as a child operation. */
export class StepCalls {
  readonly #deps: StepCallsDeps;
  readonly #run: RunningOperation;
  /** Only one of a run's calls asks for a turn at a time, so that an owner's runs alternate. */
  readonly #inputs = new Sequence();
  readonly #rate: AdmissionRequest["rate"];
  /** Absent unless the operator added the workflow, and it uses secrets. */
  readonly #secrets:
    | { mark: string; keys: readonly string[]; providers: Readonly<Record<string, string>> }
    | undefined;

  /** The steps of an inline workflow are paced by its caller's rate, or one request would be any number of calls. */
  constructor(
    deps: StepCallsDeps,
    run: RunningOperation,
    { secretKeys }: Definition,
    { inline, providers }: RunInput,
  ) {
    this.#deps = deps;
    this.#run = run;
    this.#rate = inline ? { pacedUntil: run.signal } : "free";
    this.#secrets = providers && { mark: randomUUID(), keys: secretKeys, providers };
  }

  /** Gives the output's JSON. The input counts against the memory budget until the call has ended. */
  async make(step: Step, call: StepCall): Promise<string> {
    const { operations, budget } = this.#deps;
    const { id: runId, attempt, caller, signal } = this.#run;
    const memory = budget.lease(caller.principal.id, `steps ${caller.depth}`);
    try {
      // A call from before a restart is not admitted again: it may have ended, and its tool be gone.
      const earlier =
        attempt > 1 ? await retryDuringOutage(signal, () => operations.child(runId, call.key)) : undefined;
      if (earlier) await memory.reserve(earlier.input_bytes + CALL_OVERHEAD_BYTES, () => signal);
      const id = earlier?.id ?? (await this.#queue(step, call, await this.#render(call, memory)));
      const waiter = { ...caller, reads: call.gathered };
      return outputOf(await retryDuringOutage(signal, () => operations.wait(waiter, id, signal)));
    } finally {
      memory.release();
    }
  }

  /** An input's size is known only once it is made, so each waits for its room before the next is made. */
  #render({ render }: StepCall, memory: Lease): Promise<string> {
    const { caller, signal } = this.#run;
    const renderAndReserve = async (): Promise<string> => {
      const inputJson = await render(this.#secrets?.mark);
      await memory.reserve(inputJson.length + CALL_OVERHEAD_BYTES, () => signal);
      const refusal = memory.refusal();
      if (refusal) throw refusal;
      return inputJson;
    };
    const account = `${caller.principal.id} ${caller.depth}`;
    return this.#inputs.run(() => this.#deps.rendering.run(account, renderAndReserve, signal));
  }

  async #queue(
    { entry, timeoutMs }: Step,
    { key, state, given }: StepCall,
    rendered: string,
  ): Promise<string> {
    const { operations } = this.#deps;
    const { id: parentId, caller, signal, priority } = this.#run;
    const request = {
      tool: entry.tool,
      ...this.#withSecrets(entry.tool, rendered),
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
    await operations.admitTool(caller, request, this.#rate).catch((error: unknown) => {
      // The tool may be back in time for a retry.
      if (!entry.retries || !hasReason(error, "TOOL_NOT_FOUND", "PLUGIN_DOWN")) throw error;
    });
    return (await retryDuringOutage(signal, () => operations.queueTool({ ...caller, reads: given }, request)))
      .id;
  }

  #withSecrets(tool: string, rendered: string): Pick<QueueRequest, "inputJson" | "secrets"> {
    if (!this.#secrets) return { inputJson: rendered };
    const { mark, keys, providers } = this.#secrets;
    const { inputJson, slots } = findSlots(rendered, mark);
    return {
      inputJson,
      secrets: { owner: TOOL_PREFIX + this.#run.name, provider: providers[tool] ?? "", slots, keys },
    };
  }
}

/** The output JSON of an operation that has ended. Its failure is thrown. */
export function outputOf({ name, state, outputJson, failure }: Operation): string {
  if (state === "succeeded") return outputJson;
  throw failure ? fromFailure(failure) : new TenonError(Code.Unknown, `${name} ended as ${state}`);
}
