import { setTimeout as sleep } from "node:timers/promises";
import { TenonError } from "#sdk/errors";
import { DATABASE_AWAY } from "./engine.js";

const TRY_AGAIN_MS = 500;

export function isOutage(error: unknown): boolean {
  return error instanceof TenonError && error.reason === DATABASE_AWAY;
}

/** Repeats the task for as long as the database is away. It has to be one that may be repeated. */
export async function outlast<Result>(signal: AbortSignal, task: () => Promise<Result>): Promise<Result> {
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
