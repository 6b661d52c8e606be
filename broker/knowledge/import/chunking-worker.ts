import { once } from "node:events";
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "#sdk/errors";
import type { Format } from "../../base/document-formats.js";
import { documentTerms } from "../search/terms.js";
import type { Chunk } from "./chunks.js";
import { type Reader, readText } from "./readers/reader.js";
import { splitText } from "./split.js";

// The worker thread that indexing.ts starts. It reads the file from stdin, and sends one batch for each request.

export interface ChunkingJob {
  readonly format: Format;
  readonly sizeBytes: number;
  /** How many chunks an earlier attempt stored. */
  readonly skip: number;
}

export interface ChunkBatch {
  readonly chunks: Chunk[];
  readonly bytesDone: number;
  readonly isLast: boolean;
}

export type WorkerMessage = ChunkBatch | { readonly fault: string };

const READERS: Record<Format, () => Promise<{ read: Reader }>> = {
  text: async () => ({ read: readText }),
  markdown: async () => ({ read: readText }),
  html: () => import("./readers/html.js"),
  csv: () => import("./readers/csv.js"),
  jsonl: () => import("./readers/jsonl.js"),
  pdf: () => import("./readers/pdf.js"),
};

/** A batch is stored in one transaction, which must be short because other writes wait for it. */
const BATCH_CHARACTERS = 128 * 1024;
const BATCH_CHUNKS = 200;

async function* batches(read: Reader, { sizeBytes, skip }: ChunkingJob): AsyncGenerator<ChunkBatch> {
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
  for await (const { place, text: pieces, fraction = 1 } of read(file())) {
    for await (const text of splitText(pieces)) {
      const position = count++;
      if (position < skip) continue;
      const [terms = ""] = await documentTerms([text]);
      chunks.push({ ...place, position, text, terms });
      characters += text.length;
      if (characters < BATCH_CHARACTERS && chunks.length < BATCH_CHUNKS) continue;
      yield { chunks, bytesDone: Math.floor(bytesRead * fraction), isLast: false };
      chunks = [];
      characters = 0;
    }
  }
  yield { chunks, bytesDone: sizeBytes, isLast: true };
}

if (parentPort) {
  const job: ChunkingJob = workerData;
  const { read } = await READERS[job.format]();
  try {
    for await (const batch of batches(read, job)) {
      parentPort.postMessage(batch satisfies WorkerMessage);
      await once(parentPort, "message");
    }
  } catch (error) {
    parentPort.postMessage({ fault: messageOf(error) } satisfies WorkerMessage);
  }
}
