import { expect, test } from "vitest";
import { nextPending, saveVectors } from "../../broker/knowledge/search/embedding-table.js";
import { VectorSearch } from "../../broker/store/vector-search.js";
import { openTestStore } from "../support/memory.js";
import { embeddingOf } from "../support/model-server.js";

const COLLECTION = { stack: "default", corpus: "memories" };
/** Like many models, this puts every text on one side of the origin. */
const vectorOf = (text) => embeddingOf(text, 64).map((value) => value + 0.2);

test("bit vectors find what an exact search does, under filters and as documents change", async () => {
  const store = await openTestStore();
  const [space] = await store.write((db) =>
    db("vector_spaces").insert({ model: "m", dimensions: 64 }, ["*"]),
  );
  const put = (items, textOf = (id) => id) =>
    store.write(async (db) => {
      const documents = items.map(([itemId, source]) => ({
        itemId,
        source,
        kind: "note",
        shared: false,
        terms: "",
      }));
      await store.textIndex.put(db, COLLECTION, documents);
      const pending = await nextPending(db, space, items.length);
      await saveVectors(
        db,
        store.vectorIndex,
        space.id,
        pending.map((it) => ({ ...it, vector: vectorOf(textOf(it.itemId)) })),
      );
    });
  const items = Array.from({ length: 2100 }, (_, n) => [`w${n}`, n % 300 === 0 ? "rare" : `s${n % 3}`]);
  for (let start = 0; start < items.length; start += 300) await put(items.slice(start, start + 300));

  const compared = [];
  const counting = {
    read: (...args) => store.vectorIndex.read(...args),
    nearest(db, collection, query) {
      compared.push(query.among?.length ?? Infinity);
      return store.vectorIndex.nearest(db, collection, query);
    },
  };
  const search = new VectorSearch(counting, store.read);
  const check = async (text, hiddenSources = []) => {
    const vector = { space: space.id, values: vectorOf(text) };
    const query = { kinds: [], hiddenSources, sourceWeights: new Map(), vector, limit: 40 };
    compared.length = 0;
    const exact = await store.read((db) => store.vectorIndex.nearest(db, COLLECTION, query));
    const hits = await search.nearest(COLLECTION, query);
    expect(hits.slice(0, 3)).toEqual(exact.slice(0, 3));
    expect(new Set(hits.map(({ itemId }) => itemId)).size).toBe(exact.length);
    return Math.max(...compared);
  };
  // On a slow machine, the first searches may not wait for the bit vectors.
  await expect.poll(() => check("w1 w2 w3")).toBe(120);
  expect(await check("w7 w1500 w2099")).toBe(120);
  expect(await check("w4 w5 w8 w11 w14", ["s0"])).toBeLessThan(Infinity);
  expect(await check("w1 w2", ["s0", "s1", "s2"])).toBe(Infinity);

  await put([items[1]], () => "changed");
  await store.write((db) => store.textIndex.remove(db, COLLECTION, ["w2"]));
  await check("changed w1 w2 w3 w4");
  expect(await search.sweep()).toBe(1);
  await store.write((db) => db("search_documents").whereNot({ source: "s0" }).delete());
  expect(await search.sweep()).toBe(0);
  await check("w3 w6 w9");
});
