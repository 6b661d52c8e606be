import { chunks } from "../store/rows.js";
import type { Store } from "../store/store.js";
import type { Collection, TextHit } from "../store/text-index.js";
import type { Trust } from "../trust/trust.js";
import { queryTerms } from "./terms.js";

export interface KeywordQuery {
  /** Plain words or a question. */
  readonly text: string;
  /** Empty means all. */
  readonly kinds: readonly string[];
  readonly context: string | undefined;
  /** How many items the caller means to take. */
  readonly limit: number;
}

const HITS_PER_GROUP = 50;

/** Ranks any collection by its words and by the trust in who wrote them. */
export class KeywordSearch {
  readonly #store: Store;
  readonly #trust: Trust;

  constructor(store: Store, trust: Trust) {
    this.#store = store;
    this.#trust = trust;
  }

  /** Each matching item once, best first, in small groups for as long as the caller reads on. */
  async *ranked(
    collection: Collection,
    { text, kinds, context, limit }: KeywordQuery,
  ): AsyncGenerator<TextHit[]> {
    const scores = [...this.#trust.sourceScores()];
    const query = {
      terms: queryTerms(text),
      kinds,
      context,
      hiddenSources: this.#trust.distrustedSources(),
      sourceWeights: new Map(scores.map(([source, score]) => [source, (7 + 6 * score) / 10])),
    };
    const seen = new Set<string>();
    const isNew = ({ itemId }: TextHit): boolean => !seen.has(itemId) && Boolean(seen.add(itemId));
    // Each query ranks every match, so the first takes some to spare and later ones grow quickly.
    for (let offset = 0, size = limit * 2; ; offset += size, size *= 8) {
      const hits = await this.#store.read((db) =>
        this.#store.textIndex.search(db, collection, { ...query, offset, limit: size }),
      );
      yield* chunks(hits.filter(isNew), Math.min(limit + offset, HITS_PER_GROUP));
      if (hits.length < size) return;
    }
  }
}
