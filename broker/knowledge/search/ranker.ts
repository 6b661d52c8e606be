import { range } from "../../base/schemas/fields.js";
import type { Trust } from "../../policy/trust/trust.js";
import type { DocumentFilter } from "../../store/document-filter.js";
import type { Requester } from "../../store/readers.js";
import { chunks, groupBy } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { queryDateTerms } from "../../store/terms/dates.js";
import { queryTerms } from "../../store/terms/words.js";
import type { Collection, TextQuery } from "../../store/text-index.js";
import { hasThreads, neighboursOf } from "../../store/threads.js";
import type { PlacedVector, VectorQuery } from "../../store/vector-index.js";
import { documentFilter, type Scope } from "./filter.js";
import { addScores, bestFirst, type Hit, STRETCH_DEPTH, withThreads } from "./scores.js";

export type { Hit };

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
/** Only this many of a collection's best hits lend to their neighbours. The rest have little to lend. */
const MAX_LENDERS = 200;

/** Ranks any collections by their words, their vectors, their threads, and the trust in who wrote them. */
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
    const terms = [...queryTerms(query.text), ...queryDateTerms(query.text)];
    const filter = await documentFilter(this.#trust, query);
    const floor = vector?.floor ?? 0;
    const seen = new Set<string>();
    const isNew = (hit: Hit): boolean => !seen.has(keyOf(hit)) && Boolean(seen.add(keyOf(hit)));
    // Several fair scores can add up to more than one good one, so a ranking that adds any reads deeper.
    const addsScores = vector !== undefined || (await this.#haveThreads(collections, requester));
    // Each query ranks every match, so the first fetches extra and the depth then grows quickly.
    for (let depth = Math.max(limit * 2, addsScores ? STRETCH_DEPTH : 0); ; depth *= 8) {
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
      const matches = addScores(byWords, byVector.flat(), floor);
      const hits = query.text === "" ? matches : await this.#withThreads(matches, filter, requester);
      yield* chunks(bestFirst(hits).filter(isNew), Math.min(limit, HITS_PER_GROUP));
      const hasMore = (ranking: Hit[], least: number): boolean =>
        (ranking[depth - 1]?.relevance ?? -1) >= least;
      if (!byWords.some((it) => hasMore(it, 0)) && !byVector.some((it) => hasMore(it, floor))) return;
    }
  }

  #haveThreads(collections: readonly Collection[], requester: Requester): Promise<boolean> {
    return this.#store.read(async (db) => {
      for (const collection of collections) if (await hasThreads(db, collection)) return true;
      return false;
    }, requester);
  }

  async #byWords(from: Collection, query: TextQuery, requester: Requester): Promise<Hit[]> {
    const hits = await this.#store.read((db) => this.#store.textIndex.search(db, from, query), requester);
    return hits.map((hit) => ({ ...hit, corpus: from.corpus }));
  }

  async #byVector(from: Collection, query: VectorQuery, requester: Requester): Promise<Hit[]> {
    const hits = await this.#store.vectorSearch.nearest(from, query, requester);
    return hits.map((hit) => ({ ...hit, corpus: from.corpus }));
  }

  /** A thread lies within one corpus, whatever its name. */
  async #withThreads(matches: readonly Hit[], filter: DocumentFilter, requester: Requester): Promise<Hit[]> {
    const rankings = [...groupBy(matches, ({ corpus }) => corpus).values()].map(async (hits) => {
      const lenders = bestFirst(hits.filter(({ thread }) => thread !== null)).slice(0, MAX_LENDERS);
      if (lenders.length === 0) return hits;
      return withThreads(hits, await this.#store.read((db) => neighboursOf(db, lenders, filter), requester));
    });
    return (await Promise.all(rankings)).flat();
  }
}

/** An item has a document for each source that wrote in it, and ranks as the best of them. */
function keyOf({ corpus, itemId }: Hit): string {
  return `${corpus}:${itemId}`;
}
