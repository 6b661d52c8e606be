import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type Memory, type MemoryMatch, MemoryMatchSchema } from "#gen/memory";
import { mainText, searchableText } from "../../base/memory-text.js";
import type { Store } from "../../store/store.js";
import type { TextHit } from "../../store/text-index.js";
import type { Corpus, CorpusItem } from "../search/corpus.js";
import { MAX_RESULT_BYTES, type Query, type Ranker } from "../search/ranker.js";
import { memoryTooLarge } from "./checks.js";
import { memoriesById, type View } from "./memory-table.js";
import { recordBytes } from "./records.js";
import { relationshipsById, relationshipsFromSources } from "./relationships.js";
import { memoryCollection } from "./write.js";

export function memoryCorpus(store: Store): Corpus {
  return {
    name: "memories",
    permission: "memory.read",
    async read(stack, ids, shows, requester) {
      const memories = await store.read(
        async (db) => [
          ...(await memoriesById(db, { stack, hiddenSources: [] }, ids)),
          ...(await relationshipsFromSources(db, stack, ids, shows)),
        ],
        requester,
      );
      const items = new Map<string, CorpusItem>();
      for (const { id, source, record } of memories) {
        if (!record || !shows(source)) continue;
        const metadata = { kind: record.kind.case };
        items.set(id, { content: mainText(record), text: searchableText(record), source, metadata });
      }
      return items;
    },
  };
}

export async function findMemories(
  store: Store,
  ranker: Ranker,
  view: View,
  query: Query,
): Promise<MemoryMatch[]> {
  const matches: MemoryMatch[] = [];
  let bestRelevance: number | undefined;
  let bytes = 0;
  for await (const hits of ranker.ranked([memoryCollection(view.stack)], query)) {
    const memories = await store.read((db) => fetchHits(db, view, hits), query.requester);
    for (const { itemId, relevance, weight, similarity } of hits) {
      const memory = memories.get(itemId);
      // A relationship's context is known only now that its contributions are merged.
      if (!memory?.record || (query.context !== undefined && memory.record.context !== query.context))
        continue;
      bytes += recordBytes(memory.record);
      if (bytes > MAX_RESULT_BYTES) {
        throw memoryTooLarge(`An answer of ${matches.length + 1} results`, bytes, MAX_RESULT_BYTES);
      }
      // The first result sets the scale, and may not be the first hit.
      bestRelevance ??= relevance;
      const score = (relevance / bestRelevance) * weight;
      matches.push(
        create(MemoryMatchSchema, { memory, content: mainText(memory.record), score, similarity }),
      );
      if (matches.length === query.limit) return matches;
    }
  }
  return matches;
}

async function fetchHits(db: Knex, view: View, hits: readonly TextHit[]): Promise<Map<string, Memory>> {
  const ids = (relationships: boolean): string[] =>
    hits.filter(({ kind }) => (kind === "relationship") === relationships).map(({ itemId }) => itemId);
  const found = [
    ...(await memoriesById(db, view, ids(false))),
    ...(await relationshipsById(db, view, ids(true))),
  ];
  return new Map(found.map((memory) => [memory.id, memory]));
}
