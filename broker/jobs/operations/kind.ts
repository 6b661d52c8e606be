import type { Knex } from "knex";
import type { Operation } from "#gen/operations";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import type { Lease } from "../../base/memory-budget.js";
import type { WorkerPool } from "../../base/workers/pool.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Need } from "../../policy/admission.js";
import type { Secrets } from "../../policy/secrets/secrets.js";
import type { CallRequest, Dispatcher } from "../../tools/dispatcher.js";
import type { ToolRegistry } from "../../tools/registry.js";
import { callWithSecrets, type SecretUse } from "./secret-calls.js";

/** One sort of background work. */
export interface OperationKind {
  /** How many slots it has. An operation that waits for another lends that one its slot. */
  readonly concurrency: number;
  /** Gives the output's JSON. */
  run(operation: RunningOperation): Promise<string>;
  /** Whether the work of this name may be run again after a crash, as things are when it starts. */
  isIdempotent?(name: string): boolean;
  /** The principal that the output comes from, which is slowed while too much of its output waits to be stored. */
  sourceOf?(name: string): string | undefined;
  /** It is always run again after a crash. */
  readonly resumable?: boolean;
  /** This broker cannot run it, and leaves it to those that can. */
  readonly unavailable?: boolean;
  /** What its owner must still have when it starts. */
  readonly needs: Need;
  /** Called when one ends, even if it never ran, and before its waiters hear. It gets no input or output. */
  onEnded?(operation: Operation): void | Promise<void>;
}

export interface RunningOperation {
  readonly id: string;
  readonly name: string;
  readonly inputJson: string;
  readonly stackId: string | undefined;
  readonly parentId: string | undefined;
  readonly priority: number;
  /** The first is 1. */
  readonly attempt: number;
  readonly timeoutMs: number | undefined;
  /** The outputs of earlier steps. It is empty unless the operation's tool reads them. */
  readonly workflowStateJson: string;
  readonly secrets: SecretUse | undefined;
  /** It has waited for an approval. */
  readonly wasHeld: boolean;
  /** The caller that queued it, with its permissions as they are now. Wait for other operations with it. */
  readonly caller: Caller;
  /** Holds its input. Add whatever else is large and kept until it ends. */
  readonly memory: Lease;
  /** Aborted by a cancel or a timeout and, for a resumable kind, by a shutdown. */
  readonly signal: AbortSignal;
  progress(done: number, total?: number, message?: string): void;
}

interface QueueOptions {
  readonly inputJson: string;
  /** Without one, it runs on the caller's stack. */
  readonly stackId?: string | undefined;
  readonly priority?: number | undefined;
  readonly delayMs?: number | undefined;
  readonly retries?: number | undefined;
  /** It applies to each attempt. */
  readonly timeoutMs?: number | undefined;
  readonly thinkingMode?: string | undefined;
  readonly parentId?: string | undefined;
  /** Its name within its parent. Queueing the same key again gives the operation that exists. */
  readonly key?: string | undefined;
  /** For a tool call, where a workflow's secrets go in its input. */
  readonly secrets?: SecretUse | undefined;
  /** It is run again after a crash, whatever its kind. */
  readonly resumable?: boolean | undefined;
}

export interface QueueRequest extends QueueOptions {
  readonly kind: string;
  readonly name: string;
  /** Runs in the write that stores it, and is given its id. If that gives an error, it is not queued. */
  readonly claim?: ((db: Knex, id: string) => Promise<TenonError | undefined>) | undefined;
  /** Needs a parent, with which it is stored once for all children that share it. */
  readonly workflowStateJson?: string | undefined;
}

export interface QueueToolRequest extends QueueOptions {
  readonly tool: string;
  /** Gives JSON. It is called only for a tool that reads the workflow's state. */
  readonly workflowState?: (() => Promise<string> | string) | undefined;
}

export interface ToolKindDeps {
  readonly dispatcher: Dispatcher;
  readonly registry: ToolRegistry;
  readonly secrets: Secrets;
  readonly workers: WorkerPool;
  readonly limits: Limits;
}

/** A tool call in the background. It takes the same path, and passes the same checks, as any other. */
export function toolKind({ dispatcher, registry, secrets, workers, limits }: ToolKindDeps): OperationKind {
  return {
    concurrency: limits.maxRunningOperations,
    needs: "anyone",
    isIdempotent: (name) => registry.get(name)?.definition.idempotent ?? false,
    sourceOf: (name) => registry.get(name)?.provider.principalId,
    run({ name, inputJson, timeoutMs, workflowStateJson, secrets: use, wasHeld, caller, signal, progress }) {
      const call = (decodeInput?: CallRequest["decodeInput"]): Promise<string> =>
        dispatcher.call(
          {
            tool: name,
            inputJson,
            timeoutMs,
            workflowStateJson,
            wasHeld,
            decodeInput,
            hasSecrets: Boolean(use?.slots.length),
          },
          caller,
          {
            signal,
            isFlowControlled: true,
            onProgress: ({ done, total, message }) => progress(done, total, message),
          },
        );
      if (!use) return call();
      return callWithSecrets({ inputJson, use }, call, { secrets, run: workers.for(caller.principal.id) });
    },
  };
}
