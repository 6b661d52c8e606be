import { readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { processCpuMs } from "../step-budget.js";

const UNKNOWN_THREAD = -1;
/** Linux reports times to programs in hundredths of a second, whatever its own tick is. */
const MS_PER_TICK = 10;

/** The system's id of the calling thread, which is never 0. */
export function ownThreadId(): number {
  try {
    return Number(basename(readlinkSync("/proc/thread-self")));
  } catch {
    return UNKNOWN_THREAD;
  }
}

/**
 * Gives the function that tells how much CPU time a thread has had from now on, so that waiting on a busy
 * machine does not count. Only Linux tells that. Elsewhere it is the least that is sure to be no less.
 */
export function cpuStopwatch(threadId: number): () => number {
  const start = { thread: threadCpuMs(threadId), process: processCpuMs(), clock: performance.now() };
  return () => {
    const ms = threadCpuMs(threadId) - start.thread;
    return Number.isNaN(ms) ? Math.min(processCpuMs() - start.process, performance.now() - start.clock) : ms;
  };
}

function threadCpuMs(threadId: number): number {
  try {
    const stat = readFileSync(`/proc/self/task/${threadId}/stat`, "latin1");
    const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12);
    return (Number(user) + Number(system)) * MS_PER_TICK;
  } catch {
    return Number.NaN;
  }
}
