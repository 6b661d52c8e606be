import { once } from "node:events";
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "#sdk/errors";
import { documentTerms } from "../search/terms.js";
import type { Chunk } from "./chunks.js";
import type { Format } from "./formats.js";
import type { Reader } from "./readers/reader.js";
import { splitText } from "./split.js";

// The thread that chunking.ts starts. The file comes on stdin, and each batch waits to be asked for.

export interface ChunkingJob {
  readonly format: Format;
  readonly sizeBytes: number;
  /** How many chunks an earlier attempt stored. */
  readonly skip: number;
}

export interface Batch {
  readonly chunks: Chunk[];
  readonly bytesDone: number;
  readonly isLast: boolean;
}

export type Report = Batch | { readonly fault: string };

const READERS: Record<Format, () => Promise<{ read: Reader }>> = {
  text: () => import("./readers/text.js"),
  markdown: () => import("./readers/text.js"),
  html: () => import("./readers/html.js"),
  csv: () => import("./readers/csv.js"),
  jsonl: () => import("./readers/jsonl.js"),
  pdf: () => import("./readers/pdf.js"),
};

/** One transaction's worth, short enough for other writes to wait for. */
const BATCH_CHARACTERS = 128 * 1024;
const BATCH_CHUNKS = 200;

async function* batches(read: Reader, { sizeBytes, skip }: ChunkingJob): AsyncGenerator<Batch> {
  let bytesRead = 0;
  async function* file(): AsyncGenerator<Uint8Array> {
    for await (const part of process.stdin) {
      bytesRead += part.length;
      yield part;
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
      parentPort.postMessage(batch satisfies Report);
      await once(parentPort, "message");
    }
  } catch (error) {
    parentPort.postMessage({ fault: messageOf(error) } satisfies Report);
  }
}
