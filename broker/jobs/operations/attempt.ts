import { setMaxListeners } from "node:events";
import type { Progress } from "#gen/tools";
import { fromFailure } from "#sdk/errors";
import { deferred } from "../../base/waiting.js";
import type { Caller } from "../../policy/access/caller.js";
import { takenOver } from "./errors.js";
import { type Row, toOperation } from "./row.js";

/** One run of an operation in this broker. */
export class Attempt {
  readonly id: string;
  readonly kind: string;
  /** From 1, once the table says that it runs. */
  number: number | undefined;
  progress: Progress | undefined;
  /** Resolves when the kind's `run` has returned, or will never be called. */
  readonly finished = deferred<void>();
  readonly #abort = new AbortController();

  constructor(id: string, kind: string) {
    this.id = id;
    this.kind = kind;
    setMaxListeners(0, this.#abort.signal);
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

/** What a request may be made for: an open call, or the stand-in for one in an operation's caller. */
export interface Work {
  readonly stackId: string | undefined;
  /** A tool call's is the tool's id. */
  readonly label?: string;
  readonly parent?: Work | undefined;
  readonly operationId?: string | undefined;
  readonly traceparent?: string | undefined;
}

/** The running operation that a request is made for, through however many calls. */
export function operationBehind({ call }: Caller): string | undefined {
  let work: Work | undefined = call;
  while (work && work.operationId === undefined) work = work.parent;
  return work?.operationId;
}
