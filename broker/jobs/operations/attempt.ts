import { setMaxListeners } from "node:events";
import type { Progress } from "#gen/tools";
import { fromFailure } from "#sdk/errors";
import { Task } from "../../base/deadlock.js";
import type { Lease } from "../../base/memory-budget.js";
import { clipped, type SpanStart } from "../../base/tracing.js";
import { deferred } from "../../base/waiting.js";
import { type Caller, newCaller, type Parent } from "../../policy/access/caller.js";
import { lend, type Principal } from "../../policy/access/principal.js";
import { ReadSet } from "../../policy/access/read-set.js";
import type { Job } from "../../store/fleet.js";
import { fromColumn } from "../../store/rows.js";
import { takenOver } from "./errors.js";
import { type Row, storedCallerOf, toOperation } from "./row.js";

/** One run of an operation in this broker. */
export class Attempt extends Task implements Parent {
  readonly operationId: string;
  readonly kind: string;
  readonly owner: string;
  readonly parent = undefined;
  readonly reads = new ReadSet();
  /** For its input, and whatever else it keeps while it runs. */
  readonly memory: Lease;
  /** Unset until the table says that it runs. */
  row: Row | undefined;
  /** Whether it was admitted, and handed to its kind. */
  hasBegun = false;
  /** Whether its outcome is stored. A kind may still report progress after that, which is dropped. */
  isOver = false;
  progress: Progress | undefined;
  outputLength = 0;
  /** Resolves when the kind's `run` has returned, or will never be called. */
  readonly finished = deferred<void>();
  readonly #abort = new AbortController();

  constructor({ id, kind, owner }: Job, memory: Lease) {
    super();
    this.operationId = id;
    this.memory = memory;
    this.kind = kind;
    this.owner = owner;
    setMaxListeners(0, this.#abort.signal);
  }

  /** The first attempt is number 1. */
  get number(): number | undefined {
    return this.row?.attempts;
  }

  get stackId(): string | undefined {
    return this.row?.stack ?? undefined;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  abort(reason: Error): void {
    this.#abort.abort(reason);
  }

  /** Stops it if the row shows that it was cancelled or taken over. */
  abortUnlessCurrent(row: Row | undefined): void {
    if (row?.state === "running" && row.attempts === this.number) return;
    const failure = row?.state === "cancelled" && toOperation(row).failure;
    this.abort(failure ? fromFailure(failure) : takenOver());
  }
}

/** The Caller that queued the row, with `owner` as its principal is now. Its deadline ended with its request. */
export function restoreCaller(row: Row, owner: Principal, attempt: Attempt): Caller {
  const { lent = [], reads, ...stored } = storedCallerOf(row);
  const capped = owner.kind === "trigger" ? { ...owner, cappedBy: stored.firing?.sources } : owner;
  return {
    ...newCaller(lend(capped, lent), { traceparent: row.traceparent ?? "" }),
    ...stored,
    thinkingMode: row.thinking_mode === null ? undefined : fromColumn(row.thinking_mode),
    parent: attempt,
    reads: attempt.reads.add(reads),
  };
}

/** The running operation that a request is made for, through however many calls. */
export function operationBehind(caller: Caller): string | undefined {
  let { parent } = caller;
  while (parent && parent.operationId === undefined) parent = parent.parent;
  return parent?.operationId;
}

/** The span of one attempt, under the request that queued the operation. */
export function spanOfAttempt(row: Row): SpanStart {
  return {
    name: `operation ${row.kind}`,
    kind: "consumer",
    traceparent: row.traceparent ?? "",
    attributes: {
      "tenon.caller": row.owner,
      "tenon.operation.id": row.id,
      "tenon.operation.name": clipped(fromColumn(row.name)),
      "tenon.operation.key": row.key === null ? undefined : clipped(fromColumn(row.key)),
      "tenon.operation.attempt": row.attempts,
    },
  };
}
