import { Session } from "node:inspector/promises";
import { performance } from "node:perf_hooks";
import { getHeapStatistics } from "node:v8";

const QUIET_MS = 10_000;
/** The share of a quiet time in which the event loop may have work, such as health checks. */
const MAX_BUSY = 0.005;
const MIN_GROWTH_BYTES = 16 * 1024 * 1024;

/**
 * V8 keeps the room that a start or a burst made it take, some 35 MiB, for as long as nothing is
 * allocated. This gives it back after a quiet time. Gives the function that stops it.
 */
export function shrinkWhenIdle(): () => void {
  let smallestBytes = 0;
  let before = performance.eventLoopUtilization();
  const timer = setInterval(async () => {
    const { utilization } = performance.eventLoopUtilization(before);
    before = performance.eventLoopUtilization();
    if (utilization > MAX_BUSY || heapBytes() < smallestBytes + MIN_GROWTH_BYTES) return;
    await collectGarbage();
    smallestBytes = heapBytes();
  }, QUIET_MS);
  return () => clearInterval(timer);
}

function heapBytes(): number {
  return getHeapStatistics().total_heap_size;
}

/** The only collection that a program can ask for which also shrinks the heap. It opens no port. */
export async function collectGarbage(): Promise<void> {
  const session = new Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  session.disconnect();
}
