import { setTimeout as sleep } from "node:timers/promises";
import { create, equals } from "@bufbuild/protobuf";
import type { Operation } from "#gen/operations";
import { type WorkflowRun, WorkflowRunSchema, type WorkflowStep, WorkflowStepSchema } from "#gen/workflows";
import { brokerError } from "../../base/errors.js";
import { MAX_PAGE_BYTES, type PageRequest } from "../../base/paging.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Store } from "../../store/store.js";
import { hasEnded, type Operations } from "../operations/operations.js";
import type { ListRequest, OperationPage } from "../operations/reads.js";
import { NAMESPACE } from "./format.js";
import { readRunInput } from "./run-input.js";
import { readSteps, hasEnded as stepHasEnded } from "./step-table.js";

/** Keeps a watcher of a long workflow from reading its steps over and over. */
const STEPS_READ_PER_MS = 10;

/** Runs, past and present, as their owners see them. */
export class Runs {
  readonly #store: Store;
  readonly #operations: Operations;

  constructor(store: Store, operations: Operations) {
    this.#store = store;
    this.#operations = operations;
  }

  list(caller: Caller, request: Omit<ListRequest, "kind" | "parentId">): Promise<OperationPage> {
    return this.#operations.list(caller, { ...request, kind: NAMESPACE });
  }

  async get(caller: Caller, id: string): Promise<WorkflowRun> {
    const operation = await this.#operation(caller, id);
    const { yaml, inputsJson } = readRunInput(operation);
    return create(WorkflowRunSchema, {
      operation: { ...operation, inputJson: inputsJson },
      yaml,
      steps: await this.#steps(operation),
    });
  }

  async calls(caller: Caller, runId: string, { pageSize, pageToken }: PageRequest): Promise<OperationPage> {
    await this.#operation(caller, runId);
    const page = await this.#operations.list(caller, { parentId: runId, pageSize, pageToken });
    const operations: Operation[] = [];
    let bytes = 0;
    for (const { id } of page.operations) {
      const call = await this.#operations.get(caller, id);
      bytes += Buffer.byteLength(call.inputJson) + Buffer.byteLength(call.outputJson);
      const last = operations.at(-1);
      if (last && bytes > MAX_PAGE_BYTES) return { operations, nextPageToken: last.id };
      operations.push(call);
    }
    return { operations, nextPageToken: page.nextPageToken };
  }

  async cancel(caller: Caller, id: string): Promise<WorkflowRun> {
    await this.#operation(caller, id);
    await this.#operations.cancel(caller, id);
    return this.get(caller, id);
  }

  /** Shows each step as it changes, and gives the run once it has ended. */
  watch(
    caller: Caller,
    id: string,
    signal: AbortSignal,
    show: (step: WorkflowStep) => Promise<void>,
  ): Promise<Operation> {
    const shown = new Map<string, WorkflowStep>();
    return this.#operations.watch(caller, id, signal, async (operation) => {
      const steps = await this.#steps(operation);
      for (const step of steps) {
        const before = shown.get(step.id);
        shown.set(step.id, step);
        if (!before || !equals(WorkflowStepSchema, before, step)) await show(step);
      }
      if (!hasEnded(operation) && steps.length > STEPS_READ_PER_MS)
        await sleep(steps.length / STEPS_READ_PER_MS);
    });
  }

  async #operation(caller: Caller, id: string): Promise<Operation> {
    const operation = await this.#operations.get(caller, id);
    if (operation.kind === NAMESPACE) return operation;
    throw brokerError("OPERATION_NOT_FOUND", `${id} is a ${operation.kind} operation, not a workflow's run`);
  }

  /** A run that is cut short writes nothing more, so its open steps end with it here. */
  async #steps(run: Operation): Promise<WorkflowStep[]> {
    const steps = await this.#store.read((db) => readSteps(db, run.id), { principal: { id: run.owner } });
    if (!hasEnded(run)) return steps;
    return steps.map((step) =>
      stepHasEnded(step) ? step : { ...step, state: "cancelled", endedAt: run.endedAt },
    );
  }
}
