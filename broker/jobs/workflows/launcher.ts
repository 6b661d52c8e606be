import type { Operation } from "#gen/operations";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { CALL_PREFIX } from "../../base/names.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Caller } from "../../policy/access/caller.js";
import { callerWithin, newCaller } from "../../policy/access/caller.js";
import { lend, OPERATOR } from "../../policy/access/principal.js";
import { retryDuringOutage } from "../../store/outage.js";
import type { OpenCall } from "../../tools/open-call.js";
import { callDepth } from "../../tools/open-call.js";
import { type Operations, operationBehind, type QueueRequest } from "../operations/operations.js";
import type { Bindings } from "./bindings.js";
import type { Definition } from "./definition.js";
import { NAMESPACE } from "./format.js";
import { type RunInput, readRunInput, writeRunInput } from "./run-input.js";
import { outputOf } from "./step-calls.js";

type StartOptions = Pick<QueueRequest, "inputJson" | "stackId" | "parentId" | "claim"> &
  Pick<RunInput, "pacedBy" | "isUnjudged">;

/** One that the operator added has bindings, unless an earlier release stored it. */
export interface Runnable {
  readonly definition: Definition;
  readonly bindings?: Bindings | undefined;
  readonly inline?: true;
}

/** It reads any operation, for the broker's own use. */
const BROKER = newCaller(OPERATOR);

/** Begins runs, whose input has been checked. */
export class Launcher {
  readonly #operations: Operations;
  readonly #limits: Limits;
  readonly #workers: WorkerPool;

  constructor(operations: Operations, limits: Limits, workers: WorkerPool) {
    this.#workers = workers;
    this.#operations = operations;
    this.#limits = limits;
  }

  async start(
    caller: Caller,
    { definition, bindings, inline }: Runnable,
    { pacedBy, isUnjudged, ...options }: StartOptions,
  ): Promise<Operation> {
    const { name, yaml, steps, secretKeys } = definition;
    const { maxCallDepth } = this.#limits;
    const depth = callDepth(caller) + (await this.#depthBehind(caller));
    if (depth >= maxCallDepth) {
      const message = `Workflows may call workflows ${maxCallDepth} deep, and no deeper (limits.max_call_depth)`;
      throw brokerError("CALLS_TOO_DEEP", message);
    }
    const providers = secretKeys.length > 0 ? bindings?.providers : undefined;
    const lent = new Set(Array.from(steps.values(), ({ entry }) => CALL_PREFIX + entry.tool));
    const principal = inline ? caller.principal : lend(caller.principal, [...lent]);
    return this.#operations.queue(
      { ...caller, principal },
      {
        ...options,
        kind: NAMESPACE,
        name,
        thinkingMode: caller.thinkingMode,
        inputJson: await writeRunInput(
          { yaml, inputsJson: options.inputJson, depth, inline, providers, pacedBy, isUnjudged },
          this.#workers.for(caller.principal.id),
        ),
      },
    );
  }

  /** Runs the workflow as the tool that was called. A call that is given up takes its run with it. */
  async serve(
    call: OpenCall,
    workflow: Runnable,
    inputJson: string,
    show: (run: Operation) => void,
  ): Promise<string> {
    const caller = callerWithin(call);
    // In the background it waits for a database that is away, as a run does.
    const persistently = <Result>(task: () => Promise<Result>): Promise<Result> =>
      call.operationId === undefined ? task() : retryDuringOutage(call.signal, task);
    const attempt = await persistently(() => this.#attemptBehind(call));
    const { id } = await persistently(() => this.#runFor(call, workflow, inputJson));
    call.sent = true;
    if (call.operationId !== undefined) this.#operations.releaseSlot(call.operationId);
    try {
      return outputOf(await persistently(() => this.#operations.watch(caller, id, call.signal, show)));
    } catch (error) {
      // A broker that has taken the call over goes on with the same run.
      if (!call.isOpen && attempt === (await this.#attemptBehind(call)))
        await this.#operations.cancel(caller, id);
      throw error;
    }
  }

  async #attemptBehind({ operationId }: OpenCall): Promise<number | undefined> {
    if (operationId === undefined) return undefined;
    return (await this.#operations.get(BROKER, operationId)).attempts;
  }

  /** A call in the background finds its run again after a crash, and gets a new one for each retry. */
  async #runFor(call: OpenCall, workflow: Runnable, inputJson: string): Promise<Operation> {
    const caller = callerWithin(call);
    const parentId = call.operationId;
    if (parentId === undefined) return this.start(caller, workflow, { inputJson });
    const { failure } = await this.#operations.get(caller, parentId);
    const isRetry = failure !== undefined && failure.reason !== "INTERRUPTED";
    const {
      operations: [latest],
    } = await this.#operations.list(caller, { parentId, pageSize: 1 });
    const isSpent = isRetry && (latest?.state === "failed" || latest?.state === "cancelled");
    if (latest && !isSpent) return latest;
    return this.start(caller, workflow, { inputJson, parentId });
  }

  /** The depth of the run whose step the request is made for, if any. */
  async #depthBehind(caller: Caller): Promise<number> {
    const read = (id: string | undefined): Promise<Operation> | undefined =>
      id === undefined ? undefined : this.#operations.get(BROKER, id);
    const run = await read((await read(operationBehind(caller)))?.parentId);
    return run?.kind === NAMESPACE ? readRunInput(run).depth : 0;
  }
}
