import { range } from "../../base/schemas/fields.js";
import type { Trust } from "../../policy/trust/trust.js";
import type { Requester } from "../../store/readers.js";
import { chunks } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import type { Collection, TextHit, TextQuery } from "../../store/text-index.js";
import type { PlacedVector, VectorQuery } from "../../store/vector-index.js";
import { documentFilter, type Scope } from "./filter.js";
import { queryTerms } from "./terms.js";

export const DEFAULT_RESULTS = 10;
export const QUERY_FIELDS = { query: { maxBytes: 8192 }, limit: range(0, 1000) };
export const MAX_RESULT_BYTES = 16 * 1024 * 1024;

export interface Query extends Scope {
  /** Plain words or a question. Empty to rank by the vector alone. */
  readonly text: string;
  readonly vector: PlacedVector | undefined;
  /** How many items the caller means to take. */
  readonly limit: number;
  readonly requester: Requester;
}

const HITS_PER_GROUP = 50;
/** An item that ranks fairly well in both lists can beat one that is first in one, so fusion reads deeper. */
const MIN_FUSION_DEPTH = 100;

export interface Hit extends TextHit {
  readonly corpus: string;
  /** The cosine similarity to the query, where the item was found by its vector. */
  readonly similarity?: number | undefined;
}

/**
 * With the customary 60, ranks differ so little that the weight of trust would lift the operator's
 * eighteenth match over a plugin's first. With 10 it moves a match by about three places.
 */
const RANK_OFFSET = 10;

/** Ranks any collections by their words, their vectors, and the trust in who wrote them. */
export class Ranker {
  readonly #store: Store;
  readonly #trust: Trust;

  constructor(store: Store, trust: Trust) {
    this.#store = store;
    this.#trust = trust;
  }

  /** Yields each matching item once, best first, in small groups for as long as they are consumed. */
  async *ranked(collections: readonly Collection[], query: Query): AsyncGenerator<Hit[]> {
    const { vector, limit, requester } = query;
    const terms = queryTerms(query.text);
    const filter = documentFilter(this.#trust, query);
    const seen = new Set<string>();
    const isNew = (hit: Hit): boolean => !seen.has(keyOf(hit)) && Boolean(seen.add(keyOf(hit)));
    // Each query ranks every match, so the first fetches extra and the depth then grows quickly.
    for (let depth = Math.max(limit * 2, vector ? MIN_FUSION_DEPTH : 0); ; depth *= 8) {
      const [byWords, byVector] = await Promise.all([
        Promise.all(
          collections.map((it) => this.#byWords(it, { ...filter, terms, limit: depth }, requester)),
        ),
        vector
          ? Promise.all(
              collections.map((it) => this.#byVector(it, { ...filter, vector, limit: depth }, requester)),
            )
          : [],
      ]);
      const hits = vector
        ? fuse([normalizeScores(byWords), byVector.flat()])
        : bestFirst(normalizeScores(byWords));
      yield* chunks(hits.filter(isNew), Math.min(depth / 2, HITS_PER_GROUP));
      if ([...byWords, ...byVector].every((ranking) => ranking.length < depth)) return;
    }
  }

  async #byWords(from: Collection, query: TextQuery, requester: Requester): Promise<Hit[]> {
    const hits = await this.#store.read((db) => this.#store.textIndex.search(db, from, query), requester);
    return hits.map((hit) => ({ ...hit, corpus: from.corpus }));
  }

  async #byVector(from: Collection, query: VectorQuery, requester: Requester): Promise<Hit[]> {
    const hits = await this.#store.read((db) => this.#store.vectorIndex.nearest(db, from, query), requester);
    return hits
      .filter(({ relevance }) => relevance >= (query.vector.floor ?? 0))
      .map((hit) => ({ ...hit, corpus: from.corpus, similarity: hit.relevance }));
  }
}

function keyOf({ corpus, itemId }: Hit): string {
  return `${corpus}:${itemId}`;
}

/** The sort is stable, so hits with equal scores keep their order. */
function bestFirst(hits: readonly Hit[]): Hit[] {
  return hits.toSorted((a, b) => b.relevance * b.weight - a.relevance * a.weight);
}

/** BM25 does not compare between collections, so each is measured against its own best. */
function normalizeScores(rankings: readonly Hit[][]): Hit[] {
  return rankings.flatMap((hits) =>
    hits.map((hit) => ({ ...hit, relevance: hit.relevance / (hits[0]?.relevance ?? 1) })),
  );
}

/** Reciprocal rank fusion. Ranks go by relevance alone, so that trust is counted once, afterwards. */
function fuse(rankings: readonly Hit[][]): Hit[] {
  const fused = new Map<string, Hit>();
  for (const ranking of rankings) {
    const counted = new Set<string>();
    let rank = 0;
    let lastRelevance: number | undefined;
    for (const hit of ranking.toSorted((a, b) => b.relevance - a.relevance)) {
      const key = keyOf(hit);
      // An item has a document for each source that wrote in it.
      if (counted.has(key)) continue;
      counted.add(key);
      if (hit.relevance !== lastRelevance) rank = counted.size;
      lastRelevance = hit.relevance;
      const before = fused.get(key);
      const relevance = (before?.relevance ?? 0) + 1 / (RANK_OFFSET + rank);
      fused.set(key, { ...hit, ...before, relevance });
    }
  }
  return bestFirst([...fused.values()]);
}
