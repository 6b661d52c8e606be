import type { RunningOperation } from "../../jobs/operations/operations.js";
import { requireCurrent } from "../../jobs/operations/reads.js";
import type { Trust } from "../../policy/trust/trust.js";
import { fromColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { chunkFile } from "./chunking.js";
import { addChunks } from "./chunks.js";
import { type DocumentKey, readDocument, updateWhile } from "./document-table.js";
import { discarded, unreadable } from "./errors.js";
import { readFile } from "./source-file.js";

/** Splits and indexes a document from where an earlier attempt stopped. Gives its count of chunks. */
export async function indexDocument(
  key: DocumentKey,
  operation: RunningOperation,
  { store, trust }: { store: Store; trust: Trust },
): Promise<number> {
  const document = await store.read((db) => readDocument(db, key));
  if (document?.state === "ready") return document.chunk_count;
  if (document?.state !== "importing") throw discarded(operation.name);
  const { format } = document;
  const name = fromColumn(document.name);
  const sizeBytes = Number(document.size_bytes);
  let count = document.chunk_count;
  const batches = chunkFile(name, readFile(store, key), { format, sizeBytes, skip: count }, operation.signal);
  for await (const { chunks, bytesDone, isLast } of batches) {
    trust.requireWriter(operation.caller.principal);
    count += chunks.length;
    if (count === 0) {
      throw unreadable(name, `it has no text${format === "pdf" ? ". A scan needs OCR first" : ""}`);
    }
    await store.write(async (db) => {
      operation.signal.throwIfAborted();
      await requireCurrent(db, operation);
      const state = isLast ? "ready" : "importing";
      const changes = { state, chunk_count: count } as const;
      if (!(await updateWhile(db, key, "importing", changes))) throw discarded(name);
      await addChunks(db, store.textIndex, document, chunks);
    });
    operation.progress(bytesDone, sizeBytes, `bytes read, ${count} ${count === 1 ? "chunk" : "chunks"}`);
  }
  return count;
}
