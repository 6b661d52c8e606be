import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import type { Piscina } from "piscina";
import { fromFailure } from "#sdk/errors";
import type { Limits } from "../config/limits.js";
import { cancelled } from "../errors.js";
import { FairShare } from "../fair-share.js";
import { valueAt } from "../json/values.js";
import { MAX_INLINE_STEPS, OVER_BUDGET, stepsSpent, withinBudget } from "../step-budget.js";
import { PACKAGE_ROOT } from "../version.js";
import { unlessAborted } from "../waiting.js";
import { cpuStopwatch } from "./cpu-time.js";
import type { RunTask, Task, ThreadAnswer, ThreadRequest } from "./task.js";

export interface TaskOwner {
  /** Whose share the task counts against. */
  readonly owner: string;
  /** It is read only for a task that goes to a thread, so it may be made on first use. */
  readonly signal?: AbortSignal | undefined;
}

/** What one owner may spend in one turn of the event loop, since a message may hold hundreds of calls. */
const MAX_TURN_STEPS = 5 * MAX_INLINE_STEPS;
/** A task this small costs less than the rest of its request, so it is not counted and never waits. */
const TRIVIAL_STEPS = 1000;
const IDLE_MS = 10_000;
const WATCH_INTERVAL_MS = 25;
const MIB = 1024 * 1024;
/** The most heap that parsing takes for each character of JSON. */
const HEAP_PER_JSON_BYTE = 32;

/**
 * Runs each task on the event loop while it proves cheap, and otherwise in a thread, within limits on time and
 * heap. Threads start when they are needed, and end when they have been idle for a while.
 */
export class WorkerPool {
  readonly #limits: Limits;
  readonly #shares: FairShare;
  readonly #spentInTurn = new Map<string, number>();
  #threads: Promise<Piscina> | undefined;
  #isClosed = false;

  constructor(limits: Limits) {
    this.#limits = limits;
    const capacity = limits.maxWorkers;
    this.#shares = new FairShare({ capacity, maxPerOwner: Math.floor(capacity / 2) });
  }

  /** It gives a promise only if the task goes to a thread. */
  run<Args, Result>(task: Task<Args, Result>, args: Args, taskOwner: TaskOwner): Result | Promise<Result> {
    const result = this.inline(task.run, args, taskOwner.owner);
    if (result !== OVER_BUDGET) return result;
    const { owner, signal } = taskOwner;
    // A task that is given up while it runs keeps its thread until it ends, which costs less than a new thread.
    const running = this.#shares.run(owner, () => this.#inThread(task, args), signal);
    return signal ? unlessAborted(signal, running) : running;
  }

  for(owner: string, signal?: AbortSignal): RunTask {
    return (task, args) => this.run(task, args, { owner, signal });
  }

  /** Does the work now, unless it costs more than the owner may spend on the event loop. */
  inline<Args, Result>(work: (args: Args) => Result, args: Args, owner: string): Result | typeof OVER_BUDGET {
    const spent = this.#spentInTurn.get(owner) ?? 0;
    try {
      return withinBudget(spent < MAX_TURN_STEPS ? MAX_INLINE_STEPS : TRIVIAL_STEPS, work, args);
    } finally {
      if (stepsSpent() > TRIVIAL_STEPS) {
        if (this.#spentInTurn.size === 0) setImmediate(() => this.#spentInTurn.clear());
        this.#spentInTurn.set(owner, spent + stepsSpent());
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#threads)?.destroy();
  }

  async #inThread<Args, Result>(task: Task<Args, Result>, args: Args): Promise<Result> {
    const { workerTimeoutMs, maxWorkerHeapBytes: maxHeapBytes } = this.#limits;
    this.#threads ??= startThreads(this.#limits);
    const threads = await this.#threads;
    if (this.#isClosed) throw stopping();
    const timeoutMs = workerTimeoutMs * Math.max(1, Math.round(task.allowance(args)));
    const runningOn = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
    const request: ThreadRequest = { at: task.at, args, maxHeapBytes, runningOn };
    const overtime = new AbortController();
    const stopWatching = watchTime(runningOn, timeoutMs, () => overtime.abort());
    let answer: ThreadAnswer;
    try {
      // An abort ends the thread, which has no other task. The next task that needs one starts another.
      answer = await threads.run(request, { signal: overtime.signal });
    } catch (error) {
      if (this.#isClosed) throw stopping();
      if (overtime.signal.aborted) return task.overLimit(`${timeoutMs} ms (limits.worker_timeout)`, args);
      if (valueAt(error, ["code"]) !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
      answer = { isOutOfMemory: true };
    } finally {
      stopWatching();
    }
    if ("result" in answer) return answer.result as Result;
    if ("failure" in answer) throw fromFailure(answer.failure);
    return task.overLimit(`${maxHeapBytes} bytes of memory (limits.max_worker_heap_bytes)`, args);
  }
}

async function startThreads({ maxWorkers, maxWorkerHeapBytes, maxPayloadBytes }: Limits): Promise<Piscina> {
  const { Piscina } = await import("piscina");
  // Both flags affect only what starts from now on, and neither is for speed. A cap on the daemon's heap would replace
  // that of its threads, and a thread has no other way to tell garbage from use. test/base/engine.test.ts holds V8 to them.
  setFlagsFromString("--max-old-space-size=0");
  setFlagsFromString("--expose-gc");
  // The threads keep to the limit themselves. V8's leaves room for what they allocate between two checks.
  const maxHeapBytes = 1.5 * maxWorkerHeapBytes + HEAP_PER_JSON_BYTE * maxPayloadBytes;
  const threads = new Piscina({
    filename: join(PACKAGE_ROOT, "dist/broker/base/workers/thread.js"),
    minThreads: 0,
    maxThreads: maxWorkers,
    idleTimeout: IDLE_MS,
    // A thread that blocks between tasks would never let go of what it has cached.
    atomics: "disabled",
    recordTiming: false,
    resourceLimits: { maxOldGenerationSizeMb: Math.ceil(maxHeapBytes / MIB) },
  });
  // A thread's failure reaches its task. This hears only of threads that had none.
  return threads.on("error", () => {});
}

/** Calls `onOvertime` once the task has had that much CPU time. Gives the function that stops watching. */
function watchTime(runningOn: Int32Array, timeoutMs: number, onOvertime: () => void): () => void {
  let usedMs: (() => number) | undefined;
  const timer = setInterval(() => {
    const threadId = Atomics.load(runningOn, 0);
    if (threadId === 0) return;
    usedMs ??= cpuStopwatch(threadId);
    if (usedMs() >= timeoutMs) onOvertime();
  }, WATCH_INTERVAL_MS);
  return () => clearInterval(timer);
}

function stopping(): Error {
  return cancelled("The daemon is stopping");
}
