import { expect, test, vi } from "vitest";
import { note, openMemory, record, refusedPaths, scratchDatabase } from "../../support/memory.js";
import { ON_POSTGRES } from "../../support/postgres.js";

const ada = (fields) => record("relationship", { otherEntityId: "ada", ...fields });
const notes = (count) => Array.from({ length: count }, (_, index) => note(`fig ${index}`));
const counts = async (stacks, id = "default") =>
  (await stacks.list()).find((stack) => stack.id === id).memoryCounts;

async function listed(reader, request) {
  const ids = [];
  let pageToken = "";
  do {
    const page = await reader.listMemories({ ...request, pageToken });
    ids.unshift(...page.memories.map(({ id }) => id).reverse());
    pageToken = page.nextPageToken;
  } while (pageToken);
  return ids;
}

test("pages hold each memory once, of every kind, under every filter", async () => {
  const { operator, plugin } = await openMemory();
  const records = Array.from({ length: 450 }, (_, index) => {
    const labels = { tags: [index % 7 ? "50" : '5%"\0'], context: `c${index % 5}` };
    return index % 3 ? record("relationship", { otherEntityId: `e${index}` }, labels) : note("50", labels);
  });
  const ids = await plugin("a").write(...records);
  const others = await operator.write(note("mine"), ada());
  const every = (step) => ids.filter((_, index) => index % step === 0);
  expect(await listed(operator, { pageSize: 70 })).toEqual([...ids, ...others]);
  expect(await listed(operator, { source: "operator" })).toEqual(others);
  expect(await listed(operator, { source: "plugin:a", recordTypes: ["note"] })).toEqual(every(3));
  expect(await listed(operator, { context: "c0" })).toEqual(every(5));
  expect(await listed(operator, { tag: '5%"\0', pageSize: 9 })).toEqual(every(7));
  expect(await refusedPaths(operator.listMemories({ source: "a", pageToken: "?" }))).toEqual([
    "/source",
    "/page_token",
  ]);
});

test("a source forgets only its own part of a relationship, and the operator all of it", async () => {
  const { operator, plugin, stacks } = await openMemory();
  const [id] = await plugin("a").write(ada({ notes: "painter" }));
  await plugin("b").write(ada({ notes: "sculptor" }));
  expect(await plugin("b").forgetMemories({ ids: [id] })).toEqual({ count: 1 });
  expect([await operator.find("sculptor"), await operator.find("painter")]).toEqual([[], ["ada: painter"]]);
  expect(await plugin("b").write(ada({ notes: "poet" }))).toEqual([id]);
  expect((await counts(stacks)).relationship).toBe(1);
  await operator.forgetMemories({ ids: [id] });
  expect([await operator.find("ada"), (await counts(stacks)).relationship]).toEqual([[], 0]);
});

test("forgetting a large source lets other writes through, and clears the index", async () => {
  const { operator, plugin, stacks, store } = await openMemory();
  await plugin("a").write(...notes(1000));
  const forgetting = operator.forgetMemories({ source: "plugin:a" });
  expect(await Promise.race([forgetting, operator.write(note("fig jam"))])).toHaveLength(1);
  expect(await forgetting).toEqual({ count: 1000 });
  expect([await operator.find("fig"), (await counts(stacks)).note]).toEqual([["fig jam"], 1]);
  expect(await store.read((db) => db("search_documents").pluck("source"))).toEqual(["operator"]);
  expect(await refusedPaths(operator.forgetMemories({}))).toEqual(["/ids"]);
});

test("a stack deleted under writes leaves nothing, and its name starts afresh", async () => {
  const { operator, plugin, stacks, store } = await openMemory();
  await stacks.create("work");
  const caller = plugin("a", { stackId: "work" });
  await caller.write(...notes(1000));
  const writeOn = async () => {
    for (;;)
      await Promise.all([caller.write(note("fig"), ada()), caller.setTrust({ entity: "ada", score: 1 })]);
  };
  const writers = Array.from({ length: 8 }, () => writeOn().catch(({ reason }) => reason));
  await stacks.delete("work");
  expect(new Set(await Promise.all(writers))).toEqual(new Set(["STACK_NOT_FOUND"]));
  expect(
    await store.read((db) =>
      ON_POSTGRES ? db("search_terms") : db("sqlite_schema").whereLike("name", "terms%"),
    ),
  ).toEqual([]);
  await stacks.create("work");
  expect(Math.max(...Object.values(await counts(stacks, "work")))).toBe(0);
  await caller.write(note("fig tree"));
  expect(await operator.find("fig", { stackId: "work" })).toEqual(["fig tree"]);
});

test("a deletion that was cut short is finished at the next start", async () => {
  const file = scratchDatabase();
  const { operator, stacks, store } = await openMemory(file);
  await stacks.create("work");
  await operator.writeMemories({ records: notes(3), stackId: "work" });
  await store.write((db) => db("stacks").where({ id: "work" }).update({ deleting: true }));
  await store.close();
  const next = await openMemory(file);
  await next.stacks.finishDeletions();
  expect(await next.store.read((db) => db("memories"))).toEqual([]);
});

test("a bad, taken, unknown or active stack is refused by its reason", async () => {
  const { stacks } = await openMemory();
  const attempts = [
    stacks.create("My Stack"),
    stacks.create("default"),
    stacks.use("nope"),
    stacks.delete("nope"),
    stacks.delete("default"),
  ];
  expect(await Promise.all(attempts.map((attempt) => attempt.catch(({ reason }) => reason)))).toEqual([
    "INVALID_FIELD",
    "STACK_EXISTS",
    "STACK_NOT_FOUND",
    "STACK_NOT_FOUND",
    "STACK_ACTIVE",
  ]);
});

test("a trust history comes in pages, without distrusted sources unless the operator asks", async () => {
  const { operator, plugin } = await openMemory();
  for (const [index, name] of ["a", "b", "a"].entries())
    await plugin(name).setTrust({ entity: "ada", score: index / 2 });
  await operator.setTrust({ entity: "plugin:b", score: 0 });
  const first = await operator.getTrustHistory({ entity: "ada", pageSize: 1 });
  const rest = await operator.getTrustHistory({ entity: "ada", pageToken: first.nextPageToken });
  expect([first, rest]).toMatchObject([
    { assessments: [{ score: 1 }] },
    { assessments: [{ score: 0 }], nextPageToken: "" },
  ]);
  expect(
    (await operator.getTrustHistory({ entity: "ada", includeDistrusted: true })).assessments,
  ).toHaveLength(3);
});

test("a listing of large memories reads a few at a time, and misses none", async () => {
  const { store, operator } = await openMemory();
  const large = (n) => ({ kind: { case: "note", value: { content: `${n}${" ".repeat(900_000)}` } } });
  const ids = await operator.write(...Array.from({ length: 10 }, (_, n) => large(n)));
  const read = vi.spyOn(store, "read");
  const listed = [];
  for (let pageToken = ""; listed.length === 0 || pageToken; ) {
    const page = await operator.listMemories({ pageToken });
    listed.push(...page.memories.map(({ id }) => id));
    pageToken = page.nextPageToken;
  }
  expect(listed).toEqual(ids.reverse());
  expect(Math.max(...read.mock.settledResults.map(({ value }) => value.rows.length))).toBe(4);
});
