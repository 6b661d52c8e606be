import type { Operation } from "#gen/operations";
import type { Permission } from "../../base/names.js";
import type { Caller } from "../../policy/access/caller.js";

/** One sort of background work. */
export interface OperationKind {
  /** How many run at a time. Those that wait for another operation make room for it. */
  readonly concurrency: number;
  /** Gives the output's JSON. */
  run(operation: RunningOperation): Promise<string>;
  /** It is always run again after a crash. */
  readonly resumable?: boolean;
  /** This broker cannot run it, and leaves it to those that can. */
  readonly unavailable?: boolean;
  /** What its owner must still hold when it starts. */
  readonly permission?: Permission;
  /** Follows any end, even of one that never ran, before its waiters hear. It gets no input or output. */
  onEnded?(operation: Operation): void | Promise<void>;
}

export interface RunningOperation {
  readonly id: string;
  readonly name: string;
  readonly inputJson: string;
  readonly stackId: string | undefined;
  readonly parentId: string | undefined;
  readonly priority: number;
  /** From 1. */
  readonly attempt: number;
  readonly timeoutMs: number | undefined;
  readonly thinkingMode: string | undefined;
  /** Empty unless it was queued with one. */
  readonly workflowStateJson: string;
  /** The owner's rights as they are now, on the operation's stack. Wait for other operations with it. */
  readonly caller: Caller;
  /** Aborted by a cancel or a timeout and, for a resumable kind, by a shutdown. */
  readonly signal: AbortSignal;
  progress(done: number, total?: number, message?: string): void;
}

interface QueueOptions {
  readonly inputJson: string;
  /** Absent means the caller's. */
  readonly stackId?: string | undefined;
  readonly priority?: number | undefined;
  readonly delayMs?: number | undefined;
  readonly retries?: number | undefined;
  /** For each attempt. */
  readonly timeoutMs?: number | undefined;
  readonly thinkingMode?: string | undefined;
  readonly parentId?: string | undefined;
  /** Its name within its parent. Queueing the same key again gives the operation that exists. */
  readonly key?: string | undefined;
  /** It is run again after a crash, whatever its kind. */
  readonly resumable?: boolean | undefined;
}

export interface QueueRequest extends QueueOptions {
  readonly kind: string;
  readonly name: string;
  /** Needs a parent, with which it is stored once for all parts that share it. */
  readonly workflowStateJson?: string | undefined;
}

export interface QueueToolRequest extends QueueOptions {
  readonly tool: string;
  /** Gives JSON. It is called only for a tool that reads the workflow's state. */
  readonly workflowState?: (() => string) | undefined;
}
