import { distance as levenshtein } from "fastest-levenshtein";
import { spend } from "./step-budget.js";

/** No name of ours is longer, so the rest of a word would only cost time. */
const COMPARED_LENGTH = 200;

const fold = (word: string): string => word.slice(0, COMPARED_LENGTH).toLowerCase();

/** The `count` candidates most like the word, best first, however unlike they are. */
export function nearest(word: string, candidates: Iterable<string>, count = 1): string[] {
  const folded = fold(word);
  return Array.from(candidates, (candidate) => ({ candidate, edits: edits(folded, fold(candidate)) }))
    .sort((a, b) => a.edits - b.edits)
    .slice(0, count)
    .map(({ candidate }) => candidate);
}

/** The end of a message about an unknown word. Empty when no candidate resembles it. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const folded = fold(word);
  const [best] = nearest(
    word,
    [...candidates].filter((candidate) => resembles(folded, fold(candidate))),
  );
  return best === undefined ? "" : `; did you mean "${best}"?`;
}

/** Two swapped letters are one typo, though Levenshtein counts two edits. */
function edits(a: string, b: string): number {
  const count = distance(a, b);
  return count === 2 && [...a].sort().join() === [...b].sort().join() ? 1 : count;
}

function resembles(a: string, b: string): boolean {
  if (Math.min(a.length, b.length) >= 3 && (a.includes(b) || b.includes(a))) return true;
  return distance(a, b) <= Math.ceil(Math.max(a.length, b.length) / 2);
}

/** The library compares 32 characters at a time. */
function distance(a: string, b: string): number {
  spend(4 + (Math.ceil(a.length / 32) * b.length) / 4);
  return levenshtein(a, b);
}
