import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { startBroker, TestBroker } from "../../support/broker.js";
import { note, record, refusedPaths } from "../../support/memory.js";
import { holdWriteLock } from "../../support/other-process.js";

const DIARY = `
import { definePlugin, tool } from "tenon-sdk";
export default definePlugin({
  name: "diary",
  version: "1.0.0",
  tools: {
    echo: tool({ run: (input) => input }),
    jot: tool({ run: async ({ text }, context) => ({ id: await context.note(text) }) }),
    boast: tool({ run: (_, context) => context.trustSet("plugin:diary", "general", 1) }),
  },
});`;

const broker = new TestBroker({ files: { "plugins/diary_plugin.js": DIARY } });
beforeAll(() => broker.start());
afterAll(() => broker.close());

const search = async (query, request = {}) =>
  (await broker.memory.searchMemories({ query, ...request })).results;

test("a query is plain text, whatever it looks like", async () => {
  const [order, dont, cpp, and] = [
    "Order ORD-412 shipped",
    "I don't know",
    "Written in C++",
    "salt and pepper",
  ];
  const context = "syntax";
  await broker.memory.writeMemories({
    records: [order, dont, cpp, and].map((text) => note(text, { context })),
  });
  const cases = [
    ["ORD-412", [order]],
    ["don't", [dont]],
    ["don’t", [dont]],
    ["C++", [cpp]],
    ["AND", [and]],
    ["NOT salt", [and]],
    ['terms:"salt* NEAR(^', [and]],
    ["'; drop table memories; -- ? :table:", []],
    ['"', []],
    ["\0", []],
    ["", []],
  ];
  for (const [query, expected] of cases) {
    expect(
      (await search(query, { context })).map(({ content }) => content),
      query,
    ).toEqual(expected);
  }
});

test("any Unicode comes back exactly, and can be filtered and searched by", async () => {
  const unit = fc.oneof(
    fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
    fc.constantFrom(..."\0\ufeff\u2028\r\n\"'\\?%:é猫😀"),
  );
  const texts = fc.string({ unit, minLength: 1, maxLength: 40 }).filter((text) => text.trim() !== "");
  const roundTrip = fc.asyncProperty(texts, async (text) => {
    const goal = record("goal", { title: text }, { context: text, tags: [text, "marker"] });
    const friend = record("relationship", { otherEntityId: text, notes: text });
    const assessment = { entity: text, domain: text, evidence: text, score: 1 };
    const [{ ids }] = await Promise.all([
      broker.memory.writeMemories({ records: [goal, friend] }),
      broker.trust.setTrust(assessment),
    ]);
    const [{ goals }, { relationships }, { assessments }, results] = await Promise.all([
      broker.memory.getGoals({ context: text }),
      broker.memory.getRelationships({ entityId: text }),
      broker.trust.getTrust({ entity: text, domain: text }),
      search(`${text} marker`, { context: text }),
    ]);
    expect(goals[0]).toMatchObject({ id: ids[0], record: goal });
    expect(relationships).toMatchObject([{ id: ids[1], record: friend }]);
    expect(assessments).toMatchObject([assessment]);
    expect(results[0].content).toBe(text);
  });
  await fc.assert(roundTrip, { seed: 1, numRuns: 30, examples: [["\0"], ["\0a"], ["\ufeffa"]] });
});

test("a refusal reaches the client with its field", async () => {
  const records = [record("belief", { statement: "x", confidence: 2 })];
  expect(await refusedPaths(broker.memory.writeMemories({ records }))).toEqual([
    "/records/0/belief/confidence",
  ]);
});

test("while another process holds the write lock, writes wait and all else goes on", async () => {
  const other = await holdWriteLock(broker.database);
  let settled = 0;
  const writes = Array.from({ length: 32 }, (_, n) =>
    broker.call("diary.jot", { text: `patient ${n}` }).finally(() => settled++),
  );
  // The lock outlasts these calls, so they would never end if they waited for it.
  for (const until = Date.now() + 1000; Date.now() < until; ) {
    expect(await broker.call("diary.echo", { n: 1 })).toEqual({ n: 1 });
    expect(await search("patient")).toEqual([]);
  }
  expect(settled).toBe(0);
  await other.kill();
  const ids = (await Promise.all(writes)).map(({ id }) => id);
  const found = await search("patient", { limit: 100 });
  expect(found.map(({ memory }) => memory.id).sort()).toEqual(ids.sort());
});

test("a plugin writes in its own name, cannot raise its trust, and is stopped by one assessment", async () => {
  await broker.call("diary.jot", { text: "heron" });
  await expect(broker.call("diary.boast")).rejects.toThrow("Only the operator");
  await broker.trust.setTrust({ entity: "plugin:diary", score: 0 });
  expect(await search("heron")).toEqual([]);
  await expect(broker.call("diary.echo")).rejects.toMatchObject({ code: Code.PermissionDenied });
  await broker.trust.setTrust({ entity: "plugin:diary", score: 0.5 });
  expect(await search("heron")).toMatchObject([{ memory: { source: "plugin:diary" } }]);
  expect(await broker.call("diary.echo")).toEqual({});
});

test("every acknowledged write outlives SIGKILL", async () => {
  const doomed = await startBroker({ ownProcess: true });
  const acknowledged = [];
  let serial = 0;
  const writer = async () => {
    for (;;) {
      const { ids } = await doomed.memory.writeMemories({ records: [note(`durable ${serial++}`)] });
      if (acknowledged.push(...ids) === 200) doomed.daemon.kill("SIGKILL");
    }
  };
  await Promise.allSettled(Array.from({ length: 16 }, writer));
  await doomed.stop("SIGKILL");
  await doomed.start();
  const { results } = await doomed.memory.searchMemories({ query: "durable", limit: 1000 });
  expect(acknowledged.length).toBeGreaterThanOrEqual(200);
  expect(results.map(({ memory }) => memory.id)).toEqual(expect.arrayContaining(acknowledged));
});
