import type { Failure } from "#gen/tools";

/**
 * Work that a caller may make costly. It has no effects, calls `spend` as it goes, and takes and gives plain
 * data. Anything large in that is text, since copying many small values between threads is slow.
 */
export interface Task<Args, Result> {
  /** Where a thread finds this task: a module below broker/, and the name that it is exported by. */
  readonly at: readonly [module: string, name: string];
  run(args: Args): Result;
  /** How many times limits.worker_timeout it may take, which grows with the size of what it is given. */
  allowance(args: Args): number;
  /** The outcome past a limit, which is spelled like "500 ms (limits.worker_timeout)". */
  overLimit(limit: string, args: Args): Result;
}

/** Runs tasks for one owner. It gives a promise only for a task that goes to a thread. */
export type RunTask = <Args, Result>(task: Task<Args, Result>, args: Args) => Result | Promise<Result>;

/** For a process that serves one client, and so has nobody to be fair to. */
export const runUnbounded: RunTask = (task, args) => task.run(args);

/** The allowance for parsing so much JSON, and going over its values. */
export function allowanceForLength(length: number): number {
  return length / (256 * 1024);
}

export interface ThreadRequest {
  readonly at: Task<unknown, unknown>["at"];
  readonly args: unknown;
  readonly maxHeapBytes: number;
  /** The thread puts its id here once it has loaded the task, and from then on its time counts. */
  readonly runningOn: Int32Array;
}

export type ThreadAnswer =
  { readonly result: unknown } | { readonly failure: Failure } | { readonly isOutOfMemory: true };
