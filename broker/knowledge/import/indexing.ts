import { on } from "node:events";
import { join } from "node:path";
import { Readable } from "node:stream";
import { Worker } from "node:worker_threads";
import type { Limits } from "../../base/config/limits.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import type { RunningOperation } from "../../jobs/operations/operations.js";
import { requireCurrent } from "../../jobs/operations/reads.js";
import { originOf } from "../../policy/access/caller.js";
import type { Trust } from "../../policy/trust/trust.js";
import { recordEvents } from "../../store/events.js";
import { fromColumn } from "../../store/rows.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import type { ChunkBatch, ChunkingJob, WorkerMessage } from "./chunking-worker.js";
import { addChunks, deleteSomeChunks } from "./chunks.js";
import { purge } from "./cleanup.js";
import {
  type DocumentKey,
  optionsOf,
  readDocument,
  rowsOf,
  toJsonColumn,
  updateWhile,
} from "./document-table.js";
import { discarded, documentTooLarge, unreadable } from "./errors.js";
import { finishReplacing } from "./paths.js";
import { readFile } from "./upload.js";

const MAX_HEAP_MB = 1024;

/** Splits and indexes a document from where an earlier attempt stopped. Returns its count of chunks. */
export async function indexDocument(
  key: DocumentKey,
  operation: RunningOperation,
  { store, trust, limits }: { store: Store; trust: Trust; limits: Limits },
): Promise<number> {
  const document = await store.read((db) => readDocument(db, key));
  if (document?.state === "ready") return document.chunk_count;
  if (document?.state !== "importing") throw discarded(operation.name);
  const { format } = document;
  const name = fromColumn(document.name);
  const sizeBytes = Number(document.size_bytes);
  let count = document.chunk_count;
  if (count === 0) await deleteStaleChunks(store, key, operation);
  const options = optionsOf(document);
  const job = { format, options, sizeBytes, maxUnpackedBytes: limits.maxImportBytes, skip: count };
  const batches = chunkFile(name, readFile(store, key), job, operation.signal);
  for await (const { chunks, bytesDone, isLast, warnings = [] } of batches) {
    trust.requireWriter(operation.caller.principal);
    count += chunks.length;
    if (count === 0) {
      const hints = format === "pdf" ? ["A scan needs OCR first"] : warnings;
      throw unreadable(name, ["it has no text", ...hints].join(". "));
    }
    const replaced = await store.write(
      async (db) => {
        operation.signal.throwIfAborted();
        await requireCurrent(db, operation);
        const state = isLast ? "ready" : "importing";
        const changes = { state, chunk_count: count, warnings: toJsonColumn(warnings) } as const;
        if (!(await updateWhile(db, key, "importing", changes))) throw discarded(name);
        await addChunks(db, store.textIndex, document, chunks);
        if (!isLast) return [];
        const data = { id: key.id, name, format, size_bytes: sizeBytes, chunk_count: count };
        await recordEvents(db, [
          { type: "document.ready", origin: originOf(operation.caller), stack: key.stack, data },
        ]);
        return finishReplacing(db, key);
      },
      {
        ...inStack(key.stack),
        owner: document.source,
        bytes: chunks.reduce((sum, { text }) => sum + text.length, 0),
      },
    );
    for (const old of replaced) await purge(store, old);
    operation.progress(bytesDone, sizeBytes, `bytes read, ${count} ${count === 1 ? "chunk" : "chunks"}`);
  }
  return count;
}

/** A migration makes an import start again by setting its count to zero, and leaves its chunks behind. */
async function deleteStaleChunks(store: Store, key: DocumentKey, operation: RunningOperation): Promise<void> {
  while (await store.read((db) => rowsOf(db, "document_chunks", key).first("position"))) {
    await store.write(async (db) => {
      await requireCurrent(db, operation);
      await deleteSomeChunks(db, store.textIndex, key);
    }, inStack(key.stack));
  }
}

/**
 * Splits a file in a worker thread, so that the daemon stays responsive and gets the memory back afterwards.
 */
async function* chunkFile(
  name: string,
  blocks: AsyncIterable<Uint8Array>,
  job: ChunkingJob,
  signal: AbortSignal,
): AsyncGenerator<ChunkBatch> {
  signal.throwIfAborted();
  const worker = new Worker(join(PACKAGE_ROOT, "dist/broker/knowledge/import/chunking-worker.js"), {
    workerData: job,
    stdin: true,
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB, maxYoungGenerationSizeMb: 16 },
  });
  const file = Readable.from(blocks, { highWaterMark: 1 });
  // The worker or the file may fail after the loop below has stopped listening.
  worker.on("error", () => {});
  file.on("error", (error) => worker.emit("error", error));
  if (worker.stdin) file.pipe(worker.stdin);
  try {
    for await (const [report] of on(worker, "message", { signal }) as AsyncIterable<[WorkerMessage]>) {
      if ("fault" in report) {
        if (report.isTooLarge) throw documentTooLarge(name, job.maxUnpackedBytes, "unpacks to");
        throw unreadable(name, report.fault);
      }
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
