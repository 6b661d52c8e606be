import { expect, test } from "vitest";
import { rankWithPruning } from "../../../broker/store/sqlite/max-score.js";
import { queryTerms } from "../../../broker/store/terms/words.js";
import { Corpus } from "../../bench/memory/corpus.js";
import { openMemory } from "../../support/memory.js";

test("a short page is the start of the ranking of every match", async () => {
  const { store, operator, plugin } = await openMemory();
  const corpus = new Corpus(123_456_789);
  for (const writer of [operator, plugin("a"), plugin("b")]) {
    await writer.write(...Array.from({ length: 1000 }, () => corpus.record()));
  }
  const variants = [
    {},
    { kinds: ["note"] },
    { hiddenSources: ["plugin:b"] },
    {
      sourceWeights: new Map([
        ["operator", 1.3],
        ["plugin:a", 0.88],
      ]),
    },
  ];
  for (let index = 0; index < 60; index++) {
    const terms = queryTerms(corpus.question());
    const plain = {
      terms,
      kinds: [],
      context: undefined,
      hiddenSources: [],
      sourceWeights: new Map(),
    };
    const query = { ...plain, ...variants[index % variants.length] };
    const search = (limit) =>
      store.read((db) =>
        store.textIndex.search(db, { stack: "default", corpus: "memories" }, { ...query, limit }),
      );
    // A page that cannot be filled has no last score to prune by.
    expect(await search(3), terms.join(" ")).toEqual((await search(5000)).slice(0, 3));
  }
});

test("common terms are skipped only while the page stays above the floor", async () => {
  const ceilings = Object.entries({ common: 2, rare: 20, usual: 7 }).map(([term, ceiling]) => ({
    term,
    ceiling,
  }));
  const requiredWhenPrunedPageEndsAt = async (relevance) => {
    const asked = [];
    await rankWithPruning(ceilings, 1, async (_terms, pruning) => {
      asked.push(pruning?.required);
      return [{ itemId: "1", kind: "note", relevance: pruning ? relevance : 8, weight: 1 }];
    });
    return asked.at(-1);
  };
  expect(await requiredWhenPrunedPageEndsAt(8)).toEqual(["rare", "usual"]);
  expect(await requiredWhenPrunedPageEndsAt(2)).toBeUndefined();
});
