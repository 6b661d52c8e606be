import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type MemoryMatch, MemoryMatchSchema, type MemoryRecord } from "#gen/memory";
import { mainText, searchableText } from "../../base/memory-text.js";
import type { Trust } from "../../policy/trust/trust.js";
import { UNASSESSED } from "../../store/lineage/conditions.js";
import type { Store } from "../../store/store.js";
import type { TextHit } from "../../store/text-index.js";
import type { Corpus, CorpusItem } from "../search/corpus.js";
import { MAX_RESULT_BYTES, type Query, type Ranker } from "../search/ranker.js";
import { memoryTooLarge } from "./checks.js";
import { passes } from "./listing.js";
import { memoriesById, readsIn, type StoredMemory, type View, viewOf } from "./memory-table.js";
import { type Recalled, recall } from "./recall.js";
import { recordBytes } from "./records.js";
import { relationshipsById } from "./relationships.js";
import { memoryCollection } from "./write.js";

/** Any source can attach a dispute to a memory, and must not make an answer too large for a client with it. */
const MAX_DISPUTE_BYTES = 256 * 1024;

export function memoryCorpus(store: Store, trust?: Trust): Corpus {
  const byId = async (
    db: Knex,
    view: View,
    ids: readonly string[],
    shows: (source: string) => boolean,
  ): Promise<StoredMemory[]> => [
    ...(await memoriesById(db, view, ids)).filter(({ memory }) => shows(memory.source)),
    ...(await relationshipsById(db, view, ids, shows)),
  ];
  return {
    name: "memories",
    permission: "memory.read",
    async read(stack, ids, shows, requester) {
      const view = viewOf(stack, trust?.snapshot() ?? UNASSESSED);
      const found = await store.read(
        async (db) => recall(db, view, await byId(db, view, ids, shows)),
        requester,
      );
      return new Map(found.map((it) => [it.id, toHit(it)]));
    },
    // What is hidden is embedded too, so that it can return at once.
    async readToEmbed(stack, ids, shows) {
      const found = await store.read((db) => byId(db, viewOf(stack, UNASSESSED), ids, shows));
      return new Map(found.map((it) => [it.id, toItem(it)]));
    },
  };
}

function toItem({ memory }: StoredMemory): CorpusItem {
  const record = memory.record as MemoryRecord;
  const metadata = { kind: record.kind.case };
  return { content: mainText(record), text: searchableText(record), source: memory.source, metadata };
}

function toHit(recalled: Recalled): CorpusItem {
  const { memory, copies } = recalled;
  const item = toItem(recalled);
  const metadata = {
    ...item.metadata,
    ...(copies.length > 1 && { count: copies.length }),
    ...(memory.suspect && { suspect: true }),
    ...(memory.disputedBy.length > 0 && { disputed_by: memory.disputedBy }),
  };
  return { ...item, metadata, copies, dependencies: readsIn([recalled]).sources };
}

/** `shown` has every memory that the matches hold, their corrections included. */
export async function findMemories(
  store: Store,
  ranker: Ranker,
  view: View,
  query: Query,
): Promise<{ matches: MemoryMatch[]; shown: StoredMemory[] }> {
  const matches: MemoryMatch[] = [];
  const shown: StoredMemory[] = [];
  const taken = new Set<string>();
  let bestRelevance: number | undefined;
  let bytes = 0;
  let disputeBytes = 0;
  const takeIfRoom = ({ memory: { record } }: StoredMemory): boolean => {
    const total = disputeBytes + (record ? recordBytes(record) : 0);
    if (total <= MAX_DISPUTE_BYTES) disputeBytes = total;
    return total <= MAX_DISPUTE_BYTES;
  };
  for await (const group of ranker.ranked([memoryCollection(view.stack)], query)) {
    const hits = group.filter(({ itemId }) => !taken.has(itemId));
    if (hits.length === 0) continue;
    const memories = await store.read((db) => fetchHits(db, view, hits, query), query.requester);
    for (const { itemId, relevance, weight, similarity } of hits) {
      const recalled = memories.get(itemId);
      // A relationship's context, thread and time are known only now that its contributions are merged.
      if (!recalled?.memory.record || taken.has(itemId) || !passes(recalled.memory, query)) continue;
      for (const { id } of recalled.copies) taken.add(id);
      const { memory, copies } = recalled;
      const disputes = recalled.corrections.filter(takeIfRoom);
      const corrections = disputes.map((it) => it.memory);
      bytes += recordBytes(recalled.memory.record);
      if (bytes > MAX_RESULT_BYTES) {
        throw memoryTooLarge(`An answer of ${matches.length + 1} results`, bytes, MAX_RESULT_BYTES);
      }
      // The first result sets the scale, and may not be the first hit.
      bestRelevance ??= relevance;
      const score = (relevance / bestRelevance) * weight;
      const content = mainText(recalled.memory.record);
      matches.push(
        create(MemoryMatchSchema, { memory, content, score, similarity, count: copies.length, corrections }),
      );
      shown.push(recalled, ...disputes);
      if (matches.length === query.limit) return { matches, shown };
    }
  }
  return { matches, shown };
}

async function fetchHits(
  db: Knex,
  view: View,
  hits: readonly TextHit[],
  query: Query,
): Promise<Map<string, Recalled>> {
  const ids = (relationships: boolean): string[] =>
    hits.filter(({ kind }) => (kind === "relationship") === relationships).map(({ itemId }) => itemId);
  const found = [
    ...(await memoriesById(db, view, ids(false))),
    ...(await relationshipsById(db, view, ids(true))),
  ];
  return new Map((await recall(db, view, found, query)).map((it) => [it.id, it]));
}
