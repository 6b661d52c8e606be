import { expect, test } from "vitest";
import { deferred } from "../../broker/base/waiting.js";
import { queryTerms } from "../../broker/store/terms/words.js";
import { openMemory, openTestStore, scratchDatabase } from "../support/memory.js";

const endless = (db) =>
  db.raw("with recursive n(i) as (select 1 union all select i from n) select count(*) from n");
const stacks = (db) => db("stacks").pluck("id");
const owner = (id, signal?) => ({ principal: { id }, signal });

test("reads that never end hold up no short one, and stop when their caller leaves", async () => {
  const store = await openTestStore();
  const leave = new AbortController();
  const heavy = Array.from({ length: 9 }, (_, index) =>
    store.read(endless, owner(`heavy${index % 3}`, leave.signal)).catch((error) => error.message),
  );
  for (const requester of [owner("light"), owner("heavy0"), undefined]) {
    expect(await store.read(stacks, requester)).toEqual(["default"]);
  }
  leave.abort(new Error("left"));
  expect(new Set(await Promise.all(heavy))).toEqual(new Set(["left"]));
  expect(await Promise.all(heavy.map(() => store.read(stacks)))).toHaveLength(9);
});

test("a read that had to yield still gives its answer", async () => {
  const store = await openTestStore();
  const open = deferred();
  let [attempts, isOpen] = [0, false];
  const slow = async (db) => {
    if (++attempts > 8) open.resolve(undefined);
    while (!isOpen) await stacks(db);
    return stacks(db);
  };
  const leave = new AbortController();
  const first = store.read(endless, owner("a", leave.signal)).catch(() => {});
  const reads = Array.from({ length: 8 }, () => store.read(slow, owner("a")));
  await expect.poll(() => attempts).toBeGreaterThanOrEqual(8);
  leave.abort(new Error("left"));
  await Promise.all([first, open.promise]);
  isOpen = true;
  expect(await Promise.all(reads)).toEqual(Array(8).fill(["default"]));
});

test("a read is cut off at its limit, which the error names", async () => {
  const store = await openTestStore(scratchDatabase(), { readTimeoutMs: 50 });
  await expect(store.read(endless, owner("a"))).rejects.toMatchObject({
    reason: "READ_TOO_LONG",
    message: expect.stringContaining("limits.read_timeout"),
  });
});

test("a small write waits for one large write at most, and an owner's writes keep their order", async () => {
  const store = await openTestStore();
  const order = [];
  const write = (name, owner, bytes, meanwhile = () => {}) =>
    store.write(async () => meanwhile(), { owner, bytes }).then(() => order.push(name));
  await Promise.all([
    write("large 1", "heavy", 1e6, () => void write("small", "light", 10)),
    write("large 2", "heavy", 1e6),
    write("last", "heavy", 10),
  ]);
  expect(order).toEqual(["large 1", "small", "large 2", "last"]);
});

test("a query of many words ranks as its matching words alone do", async () => {
  const { store, operator, plugin } = await openMemory();
  const note = (index) => ({
    kind: { case: "note", value: { content: `w${index % 7} w${10 + (index % 11)} ${"x ".repeat(index)}` } },
  });
  await operator.write(...Array.from({ length: 40 }, (_, index) => note(index)));
  await plugin("a").write(note(0));
  const search = async (text) => {
    const filter = { kinds: [], hiddenSources: ["plugin:a"], sourceWeights: new Map(), limit: 10 };
    const query = { ...filter, terms: queryTerms(text) };
    const hits = await store.read((db) =>
      store.textIndex.search(db, { stack: "default", corpus: "memories" }, query),
    );
    return hits.map(({ itemId, relevance }) => [itemId, relevance.toFixed(6)]);
  };
  const filler = Array.from({ length: 300 }, (_, index) => `absent${index}`).join(" ");
  const short = await search("w0 w3 w10 w14");
  expect(short).toHaveLength(10);
  expect(await search(`w0 w3 ${filler} w10 w14`)).toEqual(short);
});
