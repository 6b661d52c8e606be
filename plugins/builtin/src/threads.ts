import PQueue from "p-queue";
import type { Piscina } from "piscina";
import { type RawJson, rawJson, type ToolContext } from "tenon-sdk";

/** Input up to this length cannot keep a tool busy for long. */
export const SMALL_INPUT_LENGTH = 8 * 1024;
const MAX_THREADS = 4;
const THREADS_PER_CALLER = 2;
const IDLE_MS = 10_000;

/** A function from a tool's input JSON to its output JSON, and where a thread finds it. */
export interface Job {
  readonly module: string;
  readonly name: string;
  readonly inputJson: string;
}

let pool: Promise<Piscina<Job, string>> | undefined;
const queues = new Map<string, PQueue>();

/**
 * Runs a function that the module exports in a worker thread, so that other calls of this plugin go on. No caller
 * holds more than half of the threads, and a call that ends takes its thread with it.
 */
export async function inThread(module: string, name: string, context: ToolContext): Promise<string> {
  const { caller, inputJson, signal } = context;
  pool ??= import("piscina").then(({ Piscina }) => {
    const filename = new URL("./thread.js", import.meta.url).href;
    const options = { filename, minThreads: 0, maxThreads: MAX_THREADS, idleTimeout: IDLE_MS };
    // A thread's failure reaches its job. The listener hears only of threads that had none.
    return new Piscina<Job, string>(options).on("error", () => {});
  });
  const threads = await pool;
  return queueOf(caller).add(() => threads.run({ module, name, inputJson }, { signal }), { signal });
}

/** Calls the function here if the input is small, and otherwise in a thread. The module exports it by its name. */
export function runSized(
  module: string,
  work: (inputJson: string) => string,
  context: ToolContext,
): RawJson | Promise<RawJson> {
  if (context.inputJson.length <= SMALL_INPUT_LENGTH) return rawJson(work(context.inputJson));
  return inThread(module, work.name, context).then(rawJson);
}

function queueOf(caller: string): PQueue {
  const known = queues.get(caller);
  if (known) return known;
  const queue = new PQueue({ concurrency: THREADS_PER_CALLER });
  queue.on("idle", () => queues.get(caller) === queue && queues.delete(caller));
  queues.set(caller, queue);
  return queue;
}
