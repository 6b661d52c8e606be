import type { TextHit } from "../text-index.js";

export interface Ceiling {
  readonly term: string;
  /** The most that the term can add to a document's weighted relevance. */
  readonly ceiling: number;
}

/** What a ranking may leave out. */
export interface Pruning {
  /** Documents that have none of these. */
  readonly required: readonly string[];
  /** Documents whose weighted relevance is lower. */
  readonly floor: number;
}

type Rank = (terms: readonly string[], pruning?: Pruning) => Promise<TextHit[]>;

/** Each write shifts all scores a little, and may come between two rankings. */
const FLOOR_MARGIN = 0.99;

/**
 * Gives the page that ranking every match would, and scores far fewer. Most matches have only common
 * words, and where those words' ceilings add up to less than the page's last score, none can be on it.
 */
export async function rankWithPruning(
  ceilings: readonly Ceiling[],
  pageSize: number,
  rank: Rank,
): Promise<TextHit[]> {
  const rarestFirst = ceilings.toSorted((a, b) => b.ceiling - a.ceiling);
  const terms = rarestFirst.map(({ term }) => term);
  const lastScore = (page: TextHit[]): number => {
    const last = page[pageSize - 1];
    return last ? last.relevance * last.weight : 0;
  };

  // More terms only add to a score, so a cheap ranking by the rarest gives a floor for the real one.
  let floor = 0;
  for (let count = 1; floor === 0 && count < terms.length; count *= 2) {
    floor = lastScore(await rank(terms.slice(0, count))) * FLOOR_MARGIN;
  }
  if (floor === 0) return rank(terms);

  let required = terms.length;
  let skippedCeiling = 0;
  for (const { ceiling } of rarestFirst.slice(1).reverse()) {
    if (skippedCeiling + ceiling >= floor) break;
    skippedCeiling += ceiling;
    required -= 1;
  }
  const page = await rank(terms, { required: terms.slice(0, required), floor });
  // What gave the floor may have been forgotten since.
  return lastScore(page) >= floor ? page : rank(terms);
}
