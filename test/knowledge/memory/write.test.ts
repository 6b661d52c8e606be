import { describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { note, openMemory, record, refusedPaths } from "../../support/memory.js";

const relationship = (value, common?) => record("relationship", { otherEntityId: "ada", ...value }, common);

describe("records", () => {
  test("all seven kinds get their defaults, their writer's name and ids in order", async () => {
    const { plugin, operator } = await openMemory();
    const cases = [
      ["episode", { objective: "owl", outcome: "seen", lessons: ["wait"] }, {}],
      ["belief", { statement: "owl" }, { beliefType: "fact", confidence: 0.8 }],
      ["value", { name: "owl", statement: "wise" }, { priority: 50 }],
      ["goal", { title: "owl" }, { goalType: "task", priority: "medium", status: "active" }],
      ["note", { content: "owl" }, { noteType: "note" }],
      ["relationship", { otherEntityId: "owl" }, { trustLevel: 0.5 }],
      ["raw", { content: "owl" }, {}],
      ["belief", { statement: "owl", confidence: 0 }, {}],
      ["value", { name: "owl", statement: "wise", priority: 0 }, {}],
      ["relationship", { otherEntityId: "owls", trustLevel: 0 }, {}],
    ];
    const common = { tags: ["bird"], context: "wood", derivedFrom: ["earlier"] };
    const ids = await plugin("diary").write(...cases.map(([kind, value]) => record(kind, value, common)));
    expect(ids).toEqual(ids.toSorted());
    const { results } = await operator.searchMemories({ query: "owl" });
    for (const [index, [kind, value, defaults]] of cases.entries()) {
      expect(results.find(({ memory }) => memory.id === ids[index]).memory).toMatchObject({
        source: "plugin:diary",
        record: record(kind, { ...value, ...defaults }, common),
      });
    }
  });

  test("every fault is named by its field, and nothing of the request is stored", async () => {
    const { operator } = await openMemory();
    const faults = {
      kind: {},
      "episode/objective": record("episode", { outcome: "x" }),
      "belief/confidence": record("belief", { statement: "x", confidence: Number.NaN }),
      "belief/statement": record("belief", { statement: " \n" }),
      "value/priority": record("value", { name: "x", statement: "x", priority: 101 }),
      "goal/priority": record("goal", { title: "x", priority: "urgent" }),
      "goal/status": record("goal", { title: "x", status: "" }),
      "note/content": note(""),
      "relationship/trust_level": relationship({ trustLevel: -0.1 }),
      "raw/content": record("raw", {}),
      "tags/1": note("x", { tags: ["a", "é".repeat(513)] }),
      derived_from: note("x", { derivedFrom: Array(1001).fill("a") }),
    };
    expect(await refusedPaths(operator.write(note("sound"), ...Object.values(faults)))).toEqual(
      Object.keys(faults).map((path, index) => `/records/${index + 1}/${path}`),
    );
    expect(await operator.find("sound")).toEqual([]);
  });

  test("each size limit takes what is just inside, and names itself past that", async () => {
    const { operator } = await openMemory();
    const many = (count, content) => Array.from({ length: count }, () => note(content));
    const refusal = (limit) => ({
      code: Code.ResourceExhausted,
      message: expect.stringContaining(`limit is ${limit}`),
    });
    const largest = "x".repeat(2 ** 20 - 8);
    expect(await operator.write(...many(1000, "x"))).toHaveLength(1000);
    expect(await operator.write(note(largest))).toHaveLength(1);
    await expect(operator.write(...many(1001, "x"))).rejects.toMatchObject(refusal(1000));
    await expect(operator.write(note(`${largest}x`))).rejects.toMatchObject(refusal(2 ** 20));
    await expect(operator.write(...many(17, largest))).rejects.toMatchObject(refusal(2 ** 24));
  });
});

describe("relationships", () => {
  test("writing again keeps the id, changes only what is given, and is counted", async () => {
    const { plugin, operator, store } = await openMemory();
    const [id] = await plugin("b").write(relationship({ trustLevel: 0.9, notes: "tea" }, { tags: ["work"] }));
    const again = await Promise.all([
      plugin("a").write(relationship({ entityType: "person" }), relationship({ interactionType: "call" })),
      plugin("b").write(relationship({ notes: "coffee" })),
    ]);
    expect(again).toEqual([[id, id], [id]]);
    const merged = { trustLevel: 0.9, notes: "coffee", entityType: "person", interactionType: "call" };
    expect((await operator.getRelationships()).relationships).toMatchObject([
      {
        id,
        source: "plugin:b",
        contributors: ["plugin:b", "plugin:a"],
        interactionCount: 4,
        record: relationship(merged, { tags: ["work"] }),
      },
    ]);
    expect(await operator.find("ada")).toEqual(["ada: coffee"]);
    expect(await operator.find("tea")).toEqual([]);
    const history = await store.read((db) => db("memory_changes").orderBy("revision").pluck("source"));
    expect(history).toEqual(["plugin:b", "plugin:a", "plugin:a", "plugin:b"]);
  });

  test("a distrusted source's changes are left out, and come back with trust", async () => {
    const { plugin, operator } = await openMemory();
    await plugin("good").write(relationship({ trustLevel: 0.9, notes: "kind" }, { context: "home" }));
    await plugin("bad").write(relationship({ trustLevel: 0, notes: "thief" }, { context: "jail" }));
    await operator.setTrust({ entity: "plugin:bad", domain: "memory", score: 0.2 });
    expect((await operator.getRelationships({ minTrust: 0.9 })).relationships).toMatchObject([
      { interactionCount: 1, contributors: ["plugin:good"], record: relationship({ notes: "kind" }) },
    ]);
    expect(await operator.find("thief")).toEqual([]);
    expect(await operator.find("ada", { context: "home" })).toEqual(["ada: kind"]);
    await operator.setTrust({ entity: "plugin:bad", domain: "memory", score: 0.3 });
    expect(await operator.find("ada", { context: "home" })).toEqual([]);
    expect(await operator.find("ada", { context: "jail" })).toEqual(["ada: thief"]);
  });

  test("filters apply before the page is cut", async () => {
    const { operator } = await openMemory();
    const [id] = await operator.write(relationship({ trustLevel: 0.7, entityType: "person" }));
    await operator.write(
      ...Array.from({ length: 600 }, (_, n) => relationship({ otherEntityId: `site ${n}` })),
    );
    for (const filter of [{ entityId: "ada" }, { entityType: "person" }, { minTrust: 0.7 }]) {
      const page = await operator.getRelationships({ ...filter, pageSize: 1 });
      expect(page).toMatchObject({ relationships: [{ id }], nextPageToken: "" });
    }
    expect((await operator.getRelationships({ entityId: "nobody" })).relationships).toEqual([]);
  });
});

describe("goals", () => {
  test("come newest first, in pages that new goals do not shift", async () => {
    const { operator } = await openMemory();
    const ids = await operator.write(...Array.from({ length: 250 }, () => record("goal", { title: "x" })));
    const first = await operator.getGoals();
    await operator.write(record("goal", { title: "newer" }));
    const second = await operator.getGoals({ pageToken: first.nextPageToken, pageSize: 150 });
    expect(first.goals).toHaveLength(100);
    expect([...first.goals, ...second.goals].map(({ id }) => id)).toEqual(ids.toReversed());
    expect(second.nextPageToken).toBe("");
  });

  test("a page of large goals ends early", async () => {
    const { operator } = await openMemory();
    await operator.write(...[1, 2, 3, 4].map(() => record("goal", { title: "x".repeat(1_000_000) })));
    const { goals, nextPageToken } = await operator.getGoals();
    expect(goals).toHaveLength(3);
    expect((await operator.getGoals({ pageToken: nextPageToken })).goals).toHaveLength(1);
  });

  test("are filtered by status and context", async () => {
    const { operator } = await openMemory();
    const [paused, atHome] = await operator.write(
      record("goal", { title: "a", status: "paused" }),
      record("goal", { title: "b" }, { context: "home" }),
      note("c", { context: "home" }),
    );
    expect((await operator.getGoals({ status: "paused" })).goals).toMatchObject([{ id: paused }]);
    expect((await operator.getGoals({ context: "home" })).goals).toMatchObject([{ id: atHome }]);
    expect(await refusedPaths(operator.getGoals({ status: "done", pageToken: "?" }))).toEqual([
      "/status",
      "/page_token",
    ]);
  });
});

describe("stacks", () => {
  test("nothing crosses between them, not even a score", async () => {
    const { operator, addStack } = await openMemory();
    await addStack("other");
    await operator.write(note("red"), note("blue sky"), note("green"));
    const before = await operator.searchMemories({ query: "red blue ada" });
    const stackId = "other";
    const records = [note("red"), note("red red"), relationship({}), record("goal", { title: "blue" })];
    await operator.writeMemories({ records, stackId });
    await operator.setTrust({ entity: "ada", score: 1, stackId });
    expect(await operator.searchMemories({ query: "red blue ada" })).toEqual(before);
    expect((await operator.getGoals()).goals).toEqual([]);
    expect((await operator.getRelationships()).relationships).toEqual([]);
    expect((await operator.getTrust({ entity: "ada" })).assessments).toEqual([]);
    expect(await operator.find("blue", { stackId })).toEqual(["blue"]);
  });

  test("a plugin may name only its call's stack or the active one", async () => {
    const { operator, plugin, addStack } = await openMemory();
    await addStack("other");
    const inCall = plugin("a", { stackId: "other" });
    await inCall.write(note("here"));
    expect(await inCall.find("here", { stackId: "other" })).toEqual(["here"]);
    expect(await inCall.find("here", { stackId: "default" })).toEqual([]);
    for (const stackId of ["other", "missing"]) {
      await expect(plugin("a").find("here", { stackId })).rejects.toMatchObject({
        code: Code.PermissionDenied,
      });
    }
    await expect(operator.find("here", { stackId: "missing" })).rejects.toMatchObject({
      code: Code.NotFound,
    });
  });

  test("with none, writes give no id and reads give nothing", async () => {
    const { operator, plugin, stacks, activate } = await openMemory();
    await operator.write(record("goal", { title: "old" }), relationship({}));
    expect(await plugin("a", { stackId: undefined }).write(note("x"))).toEqual([]);
    const seen = [];
    stacks.onChange(() => seen.push(stacks.active));
    await activate("");
    expect(await operator.write(note("x"))).toEqual([]);
    expect(await operator.setTrust({ entity: "ada", score: 1 })).toEqual({ id: undefined, warnings: [] });
    expect(await operator.find("old")).toEqual([]);
    expect((await operator.getGoals()).goals).toEqual([]);
    expect((await operator.getRelationships()).relationships).toEqual([]);
    await activate("default");
    expect(seen).toEqual([undefined, "default"]);
  });
});
