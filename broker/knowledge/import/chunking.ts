import { on } from "node:events";
import { join } from "node:path";
import { Readable } from "node:stream";
import { Worker } from "node:worker_threads";
import { PACKAGE_ROOT } from "../../base/version.js";
import type { Batch, ChunkingJob, Report } from "./chunking-worker.js";
import { unreadable } from "./errors.js";

const MAX_HEAP_MB = 1024;

/** A file's chunks, made on a thread of their own: the daemon stays responsive, and gets the memory back. */
export async function* chunkFile(
  name: string,
  parts: AsyncIterable<Uint8Array>,
  job: ChunkingJob,
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  signal.throwIfAborted();
  const worker = new Worker(join(PACKAGE_ROOT, "dist/broker/knowledge/import/chunking-worker.js"), {
    workerData: job,
    stdin: true,
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB, maxYoungGenerationSizeMb: 16 },
  });
  const file = Readable.from(parts, { highWaterMark: 1 });
  // The loop below may have stopped listening by the time that either fails.
  worker.on("error", () => {});
  file.on("error", (error) => worker.emit("error", error));
  if (worker.stdin) file.pipe(worker.stdin);
  try {
    for await (const [report] of on(worker, "message", { signal }) as AsyncIterable<[Report]>) {
      if ("fault" in report) throw unreadable(name, report.fault);
      // The next batch is made while this one is stored.
      worker.postMessage("next");
      yield report;
      if (report.isLast) return;
    }
  } catch (error) {
    signal.throwIfAborted();
    if ((error as NodeJS.ErrnoException).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    throw unreadable(name, `reading it takes more than ${MAX_HEAP_MB} MB of memory`);
  } finally {
    file.destroy();
    await worker.terminate();
  }
}
