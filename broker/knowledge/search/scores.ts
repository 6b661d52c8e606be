import { groupBy } from "../../store/rows.js";
import type { TextHit } from "../../store/text-index.js";
import type { Link, Offset } from "../../store/threads.js";

export interface Hit extends TextHit {
  readonly corpus: string;
  /** The cosine similarity to the query, where the item was found by its vector. */
  readonly similarity?: number | undefined;
}

const VECTOR_WEIGHT = 0.7;
/** Similarities are stretched from this hit to the first, since each model uses another part of their range. */
export const STRETCH_DEPTH = 200;
/** Keeps the hits beyond that depth in their order, and above 0. */
const LEAST_SHARE = 0.001;

/** The share of a match's score that each neighbour gains. What follows a match is often the answer to it. */
const NEIGHBOUR_SHARES: Readonly<Record<Offset, number>> = { [-2]: 0.1, [-1]: 0.2, 1: 0.4, 2: 0.2 };
const THREAD_SHARE = 0.5;
/** What a gain counts for beyond the best match in any thread, so that no crowd of fair matches buries a good note. */
const EXCESS_SHARE = 0.1;

/** The sort is stable, so hits with equal scores keep their order. */
export function bestFirst(hits: readonly Hit[]): Hit[] {
  return hits.toSorted((a, b) => b.relevance * b.weight - a.relevance * a.weight);
}

/**
 * Adds each document's scores by words and by vector. BM25 does not compare between collections, so each has a
 * ranking of its own, and is measured against its best. Trust is left out, to be counted once, afterwards.
 */
export function addScores(byWords: readonly Hit[][], byVector: readonly Hit[], floor: number): Hit[] {
  const sums = new Map<number, Hit>();
  for (const hits of byWords) {
    const best = hits[0]?.relevance ?? 1;
    for (const hit of hits) sums.set(hit.documentId, { ...hit, relevance: hit.relevance / best });
  }
  const nearest = byVector.filter(({ relevance }) => relevance > 0).sort((a, b) => b.relevance - a.relevance);
  const count = Math.min(nearest.length, STRETCH_DEPTH);
  const highest = nearest[0]?.relevance ?? 1;
  // Among a few items even the last may be a good match, so the scale starts further below it.
  const lowest = (nearest[count - 1]?.relevance ?? 0) * (1 - 1 / count);
  for (const hit of nearest.filter(({ relevance }) => relevance >= floor)) {
    const similarity = hit.relevance;
    const stretched = Math.max((similarity - lowest) / (highest - lowest), LEAST_SHARE * similarity);
    const relevance = (sums.get(hit.documentId)?.relevance ?? 0) + VECTOR_WEIGHT * stretched;
    sums.set(hit.documentId, { ...hit, relevance, similarity });
  }
  return [...sums.values()];
}

/** Lets one collection's hits lend to their neighbours and their threads. `links` lead from some of those hits. */
export function withThreads(hits: readonly Hit[], links: readonly Link[]): Hit[] {
  const matches = new Map(hits.map((hit) => [hit.documentId, hit]));
  const all = new Map(matches);
  const loans = new Map<number, Partial<Record<Offset, number>>>();
  for (const { from, offset, neighbour } of links) {
    const lender = matches.get(from);
    const { documentId } = neighbour;
    // A turn of a conversation may mean little alone. A chunk is long enough to have to match for itself.
    if (!lender || (neighbour.kind === "chunk" && !matches.has(documentId))) continue;
    if (!all.has(documentId)) all.set(documentId, { ...neighbour, corpus: lender.corpus, relevance: 0 });
    // Where several sources write in a thread, two lenders can lie at one offset. The better one counts.
    const loan = NEIGHBOUR_SHARES[offset] * lent(lender, neighbour);
    const before = loans.get(documentId);
    loans.set(documentId, { ...before, [offset]: Math.max(before?.[offset] ?? 0, loan) });
  }

  const threaded = hits.filter(({ thread }) => thread !== null);
  const leaders = leadersByThread(threaded);
  const ceiling = highest(threaded);
  const gained = [...all.values()].map((hit) => {
    if (hit.thread === null) return hit;
    const ofThread = Math.max(0, ...(leaders.get(hit.thread) ?? []).map((leader) => lent(leader, hit)));
    const ofNeighbours = Object.values(loans.get(hit.documentId) ?? {}).reduce((sum, loan) => sum + loan, 0);
    // So divided, a match that is alone in its thread scores as one that has no thread.
    const sum = (hit.relevance + ofNeighbours + THREAD_SHARE * ofThread) / (1 + THREAD_SHARE);
    return { ...hit, relevance: Math.min(sum, ceiling + EXCESS_SHARE * (sum - ceiling)) };
  });
  // The best score stays what it was, so that a corpus with threads gains nothing on one without.
  const [before, after] = [highest(hits), highest(gained)];
  return gained.map((hit) => ({ ...hit, relevance: (hit.relevance / after) * before }));
}

/** A loan counts at the lower weight of the two, so that no source can use another's trust to lift a memory. */
function lent(lender: Hit, borrower: Pick<Hit, "weight">): number {
  return lender.relevance * Math.min(1, lender.weight / borrower.weight);
}

/** Each thread's best hit of each weight. */
function leadersByThread(hits: readonly Hit[]): Map<string | null, Hit[]> {
  const leaders = [...groupBy(hits, ({ weight, thread }) => `${weight} ${thread}`).values()].map((group) =>
    group.reduce((best, hit) => (hit.relevance > best.relevance ? hit : best)),
  );
  return groupBy(leaders, ({ thread }) => thread);
}

function highest(hits: readonly Hit[]): number {
  return hits.reduce((most, { relevance }) => Math.max(most, relevance), 0);
}
