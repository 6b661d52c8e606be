import { setTimeout as sleep } from "node:timers/promises";
import { hasReason } from "../base/errors.js";

const TRY_AGAIN_MS = 500;

export function isOutage(error: unknown): boolean {
  return hasReason(error, "DATABASE_AWAY");
}

/** Repeats the task for as long as the database is away. It has to be one that may be repeated. */
export async function retryDuringOutage<Result>(
  signal: AbortSignal,
  task: () => Promise<Result>,
): Promise<Result> {
  for (;;) {
    try {
      return await task();
    } catch (error) {
      if (!isOutage(error)) throw error;
    }
    await sleep(TRY_AGAIN_MS);
    signal.throwIfAborted();
  }
}
