import { once } from "node:events";
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "#sdk/errors";
import type { Format } from "../../base/document-formats.js";
import { chunkTerms } from "../../store/terms/items.js";
import type { Chunk } from "./chunks.js";
import type { ReadOptions } from "./options.js";
import { readChunks } from "./read.js";
import { MAX_WARNING_LENGTH, MAX_WARNINGS, UnpacksTooLargeError } from "./readers/reader.js";

// The worker thread that indexing.ts starts. It reads the file from stdin, and sends one batch for each request.

export interface ChunkingJob {
  readonly format: Format;
  readonly options: ReadOptions;
  readonly sizeBytes: number;
  readonly maxUnpackedBytes: number;
  /** How many chunks an earlier attempt stored. */
  readonly skip: number;
}

export interface ChunkBatch {
  readonly chunks: Chunk[];
  readonly bytesDone: number;
  readonly isLast: boolean;
  /** Only the last batch has them. */
  readonly warnings?: string[];
}

export type WorkerMessage = ChunkBatch | { readonly fault: string; readonly isTooLarge: boolean };

/** A batch is stored in one transaction, which must be short because other writes wait for it. */
const BATCH_CHARACTERS = 128 * 1024;
const BATCH_CHUNKS = 200;

async function* batches(job: ChunkingJob): AsyncGenerator<ChunkBatch> {
  const { format, options, sizeBytes, maxUnpackedBytes, skip } = job;
  const warnings = new Set<string>();
  const warn = (message: string): void => {
    const isFull = warnings.size >= MAX_WARNINGS - 1 && !warnings.has(message);
    warnings.add(
      isFull ? "There were more warnings" : message.slice(0, MAX_WARNING_LENGTH).replace(/\p{Cs}/gu, ""),
    );
  };
  let bytesRead = 0;
  async function* file(): AsyncGenerator<Uint8Array> {
    for await (const block of process.stdin) {
      bytesRead += block.length;
      yield block;
    }
  }
  let chunks: Chunk[] = [];
  let characters = 0;
  let count = 0;
  const reading = { ...options, maxUnpackedBytes, warn };
  for await (const { place, text, fraction } of readChunks(format, file(), reading)) {
    const position = count++;
    if (position < skip) continue;
    const [terms = ""] = await chunkTerms([text]);
    chunks.push({ ...place, position, text, terms });
    characters += text.length;
    if (characters < BATCH_CHARACTERS && chunks.length < BATCH_CHUNKS) continue;
    yield { chunks, bytesDone: Math.floor(bytesRead * fraction), isLast: false };
    chunks = [];
    characters = 0;
  }
  yield { chunks, bytesDone: sizeBytes, isLast: true, warnings: [...warnings] };
}

if (parentPort) {
  const job: ChunkingJob = workerData;
  try {
    for await (const batch of batches(job)) {
      parentPort.postMessage(batch satisfies WorkerMessage);
      await once(parentPort, "message");
    }
  } catch (error) {
    const isTooLarge = error instanceof UnpacksTooLargeError;
    parentPort.postMessage({ fault: messageOf(error), isTooLarge } satisfies WorkerMessage);
  }
}
