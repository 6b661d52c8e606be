import { getHeapStatistics } from "node:v8";
import { runInNewContext } from "node:vm";
import { toFailure } from "#sdk/errors";
import { asBrokerError } from "../errors.js";
import { guarded } from "../step-budget.js";
import { ownThreadId } from "./cpu-time.js";
import type { Task, ThreadAnswer, ThreadRequest } from "./task.js";

// What each thread of the pool runs.

const THREAD_ID = ownThreadId();
const OUT_OF_MEMORY = new Error("The task takes too much memory");
const collectGarbage: () => void = runInNewContext("gc");

export default async function serve(request: ThreadRequest): Promise<ThreadAnswer> {
  const [module, name] = request.at;
  const task: Task<unknown, unknown> = (await import(`../../${module}.js`))[name];
  Atomics.store(request.runningOn, 0, THREAD_ID);
  try {
    return { result: guarded((bytes) => requireRoom(request.maxHeapBytes - bytes), task.run, request.args) };
  } catch (error) {
    return error === OUT_OF_MEMORY ? { isOutOfMemory: true } : { failure: toFailure(asBrokerError(error)) };
  }
}

/** V8's own limit cannot be relied on: one large allocation past it aborts the whole process. */
function requireRoom(maxBytes: number): void {
  if (usedBytes() <= maxBytes) return;
  collectGarbage();
  if (usedBytes() > maxBytes) throw OUT_OF_MEMORY;
}

function usedBytes(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}
