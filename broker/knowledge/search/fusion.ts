import type { TextHit } from "../../store/text-index.js";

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

export function keyOf({ corpus, itemId }: Hit): string {
  return `${corpus}:${itemId}`;
}

/** Equals keep their order. */
export function bestFirst(hits: readonly Hit[]): Hit[] {
  return hits.toSorted((a, b) => b.relevance * b.weight - a.relevance * a.weight);
}

/** BM25 does not compare between collections, so each is measured against its own best. */
export function onOneScale(rankings: readonly Hit[][]): Hit[] {
  return rankings.flatMap((hits) =>
    hits.map((hit) => ({ ...hit, relevance: hit.relevance / (hits[0]?.relevance ?? 1) })),
  );
}

/** Reciprocal rank fusion. Ranks go by relevance alone, so that trust is counted once, afterwards. */
export function fuse(rankings: readonly Hit[][]): Hit[] {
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
