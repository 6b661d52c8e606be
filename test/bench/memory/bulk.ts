import { create } from "@bufbuild/protobuf";
import { v7 as timeOrderedId } from "uuid";
import { MemoryRecordSchema } from "#gen/memory";
import { searchableText } from "../../../broker/base/memory-text.js";
import { storeWrites } from "../../../broker/knowledge/memory/write.js";
import { nextPending, saveVectors } from "../../../broker/knowledge/search/embedding-table.js";
import type { Store } from "../../../broker/store/store.js";
import { embeddingOf } from "../../support/model-server.js";
import { Corpus } from "./corpus.js";

const BATCH = 2000;
const THREAD_LENGTH = 20;

/**
 * Stores memories with the vectors that the stand-in model would give them, far faster than a daemon that asks
 * it. Every other batch is in threads. Returns the vectors' space.
 */
export async function bulkLoad(
  store: Store,
  count: number,
  model: string,
  dimensions: number,
): Promise<number> {
  const [space] = await store.write((db) => db("vector_spaces").insert({ model, dimensions }, ["*"]));
  const corpus = new Corpus(20_240_229);
  const words = new Map<string, Float32Array>();
  const embed = (text: string): number[] => {
    const sum = new Array(dimensions).fill(0);
    for (const word of text.match(/[a-z]+/g) ?? []) {
      const vector = words.get(word) ?? Float32Array.from(embeddingOf(word, dimensions));
      words.set(word, vector);
      for (let at = 0; at < dimensions; at++) sum[at] += vector[at];
    }
    return sum;
  };
  for (let done = 0; done < count; done += BATCH) {
    const entries = Array.from({ length: BATCH }, (_, index) => {
      const record = create(MemoryRecordSchema, corpus.record());
      if (done % (2 * BATCH) === 0 && record.kind.case !== "relationship")
        record.thread = `talk-${Math.floor((done + index) / THREAD_LENGTH)}`;
      return { id: timeOrderedId(), source: "operator", createdAtMs: Date.now(), record };
    });
    const vectors = new Map(entries.map(({ id, record }) => [id, embed(searchableText(record))]));
    await store.write(async (db) => {
      await storeWrites(db, store.textIndex, [{ stack: "default", entries }]);
      const pending = await nextPending(db, space, BATCH);
      for (let start = 0; start < pending.length; start += 250) {
        const some = pending
          .slice(start, start + 250)
          .map((it) => ({ ...it, vector: vectors.get(it.itemId) }));
        await saveVectors(db, store.vectorIndex, space.id, some);
      }
    });
  }
  await store.write((db) => (db.client.dialect === "postgresql" ? db.raw("analyze") : Promise.resolve()));
  return space.id;
}
