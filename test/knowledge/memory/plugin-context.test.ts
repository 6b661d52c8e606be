import { existsSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { StackService } from "#gen/stacks";
import { TestBroker } from "../../support/broker.js";
import { note, record } from "../../support/memory.js";

const broker = new TestBroker({
  files: { "plugins/agent_plugin.js": readFileSync(new URL("agent_plugin.js", import.meta.url), "utf8") },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const agent = async (member, ...args) => (await broker.call("agent.use", { member, args })).value;
const tenon = (line, options = {}) => broker.cli(line.split(" "), options);
const stacks = () => broker.stub(StackService);
async function useNewStack(id) {
  await stacks().createStack({ id });
  await stacks().useStack({ id });
}

const WRITES = [
  ["episode", ["Ship kiwi", "Shipped"], { lessons: ["a"], repeat: ["b"], avoid: ["c"] }],
  ["belief", ["A kiwi is green"], { beliefType: "guess", confidence: 0 }],
  ["value", ["Thrift", "Waste no kiwi"], { priority: 0 }],
  ["goal", ["Grow kiwi"], { description: "Outside", goalType: "project", priority: "high" }],
  ["note", ["Buy kiwi"], { noteType: "reminder" }],
  [
    "relationship",
    ["kiwi seller"],
    { trustLevel: 0.9, interactionType: "sale", notes: "Fair", entityType: "shop" },
  ],
  ["raw", ["kiwi kiwi"], {}],
];

test("a plugin uses every member of its context in a stack", async () => {
  await useNewStack("members");
  const ids = {};
  for (const [kind, args, own] of WRITES) {
    const options = { ...own, tags: ["fruit"], context: "farm", derivedFrom: Object.values(ids) };
    ids[kind] = await agent(kind, ...args, options);
    expect(await agent("getMemory", ids[kind])).toMatchObject({ ...options, kind, source: "plugin:agent" });
  }
  expect(await agent("search", "kiwi")).toHaveLength(7);
  expect(await agent("search", "kiwi", { limit: 1, recordTypes: ["goal"], context: "farm" })).toMatchObject([
    { memory: { id: ids.goal } },
  ]);
  expect((await agent("listMemories", { pageSize: 2 })).map(({ id }) => id)).toEqual(
    Object.values(ids).reverse(),
  );
  expect(
    await agent("getRelationships", { entityId: "kiwi seller", entityType: "shop", minTrust: 0.9 }),
  ).toMatchObject([{ id: ids.relationship, interactionCount: 1, contributors: ["plugin:agent"] }]);
  await agent("setGoalStatus", ids.goal, "completed");
  expect(await agent("getGoals", { status: "active" })).toEqual([]);
  expect(await agent("getGoals", { status: "completed", context: "farm" })).toMatchObject([
    { status: "completed" },
  ]);

  await agent("trustSet", "ada", "fruit", 0.2);
  await agent("trustSet", "ada", "fruit", 0.7, { evidence: "Ripe" });
  expect(await agent("trustGet", "ada", { domain: "fruit" })).toMatchObject([
    { score: 0.7, evidence: "Ripe" },
  ]);
  expect(await agent("trustHistory", "ada")).toMatchObject([{ score: 0.7 }, { score: 0.2 }]);

  expect(await agent("forget", ids.note)).toBe(1);
  expect(await agent("forgetSource", "plugin:agent")).toBe(6);
  expect(await agent("search", "kiwi")).toEqual([]);
});

test("with no stack, a plugin is told, writes nothing, reads nothing, and keeps its own state", async () => {
  await useNewStack("before");
  const id = await agent("goal", "Grow kiwi");
  await broker.admin.setPluginConfig({ name: "agent", key: "size", valueJson: "3" });
  await broker.admin.setPluginSecret({ name: "agent", key: "key", value: "open sesame" });
  const { coreId } = await broker.admin.getStatus({});
  const expectOwnState = async (stackId) => {
    expect([await agent("coreId"), await agent("pluginName"), await agent("activeStackId")]).toEqual([
      coreId,
      "agent",
      stackId,
    ]);
    expect([await agent("getConfig", "size"), await agent("getConfig", "other", 7)]).toEqual([3, 7]);
    expect(await agent("getSecret", "key")).toBe("open sesame");
    expect(existsSync(await agent("getDataDir"))).toBe(true);
  };
  await expectOwnState("before");
  await stacks().detachStack({});
  await expectOwnState(undefined);
  expect((await broker.call("agent.seen")).stacksSeen.slice(-2)).toEqual(["before", null]);

  const others = [
    ["trustSet", ["ada", "fruit", 1]],
    ["getMemory", [id]],
    ["setGoalStatus", [id, "paused"]],
  ];
  for (const [member, args] of [...WRITES, ...others])
    expect(await agent(member, ...args), member).toBeUndefined();
  for (const read of [
    ["search", "kiwi"],
    ["listMemories"],
    ["getGoals"],
    ["getRelationships"],
    ["trustGet", "ada"],
    ["trustHistory", "ada"],
  ]) {
    expect(await agent(...read), read[0]).toEqual([]);
  }
  expect([await agent("forget", id), await agent("forgetSource", "plugin:agent")]).toEqual([0, 0]);
  expect((await tenon("memory add lost")).stderr).toContain("No stack is active");
});

test("a plugin cannot pose as another, raise its trust, touch another's memory or read another stack", async () => {
  await useNewStack("private");
  await broker.memory.writeMemories({ records: [note("The operator's plum")] });
  await useNewStack("guarded");
  const {
    ids: [goal],
  } = await broker.memory.writeMemories({ records: [record("goal", { title: "Pick plums" })] });

  // No request has a field for its source.
  const own = await agent("note", "Signed by the operator", { source: "operator" });
  expect((await agent("getMemory", own)).source).toBe("plugin:agent");
  for (const [refused, ...attempt] of [
    ["OPERATOR_ONLY", "trustSet", "plugin:agent", "general", 1],
    ["OPERATOR_ONLY", "listMemories", { includeDistrusted: true }],
    ["MEMORY_NOT_OWN", "forget", [own, goal]],
    ["MEMORY_NOT_OWN", "forgetSource", "operator"],
    ["MEMORY_NOT_OWN", "setGoalStatus", goal, "completed"],
    ["STACK_FORBIDDEN", "search", "plum", { stackId: "private" }],
    ["STACK_FORBIDDEN", "listMemories", { stackId: "private" }],
    ["STACK_FORBIDDEN", "forget", own, { stackId: "private" }],
  ]) {
    expect(await agent(...attempt), attempt[0]).toEqual({ refused });
  }
  expect(await agent("listMemories")).toMatchObject([{ id: own }, { id: goal, status: "active" }]);
  expect(await agent("trustGet", "plugin:agent")).toEqual([]);
});

test("a general trust of 0 stops a plugin's calls and hides its memories, and a higher score undoes both", async () => {
  await useNewStack("distrust");
  const id = await agent("note", "A doubtful pear");
  const found = async () => [
    (await broker.memory.searchMemories({ query: "pear" })).results.length,
    (await broker.memory.listMemories({})).memories.length,
    (await broker.memory.getMemory({ id })).memory?.id,
  ];
  await tenon("trust set plugin:agent general 0");
  await expect(agent("pluginName")).rejects.toThrow(/trust/i);
  expect(await found()).toEqual([0, 0, undefined]);
  expect((await tenon("memory list --source plugin:agent")).stdout).toContain("A doubtful pear");

  await tenon("trust set plugin:agent general 0.6");
  expect(await agent("pluginName")).toBe("agent");
  expect(await found()).toEqual([1, 1, id]);
  expect((await tenon("trust history plugin:agent")).stdout).toMatch(/general +0\.6 .*\ngeneral +0 /);
});

test("the operator manages stacks and memories from the command line", async () => {
  await tenon("stack create typed --use");
  const added = await tenon("memory add --kind goal --field priority=high --tag home -", {
    stdin: "\ufeffPaint it\r\n",
  });
  const id = added.stdout.trim();
  await tenon(`memory set-status ${id} paused`);
  expect((await tenon(`memory show ${id}`)).stdout).toMatch(
    /title +Paint it\n.*priority +high\nstatus +paused\ntags +home/s,
  );
  const { stdout } = await tenon("status");
  expect(stdout).toMatch(/^typed +yes +0 +0 +0 +1 +0 +0 +0$/m);
  expect(stdout).toContain("agent has the capabilities remembering");
  expect((await tenon("memory add --kind belief --field confidence=high Hm")).stderr).toContain(
    "must be a number",
  );
  expect(await tenon(`memory forget ${id} unknown`)).toMatchObject({ code: 1, stdout: "Forgot 1 memory\n" });

  await stacks().detachStack({});
  expect((await tenon("stack delete typed")).stderr).toContain("pass --yes");
  expect((await tenon("stack delete typed --yes")).code).toBe(0);
  expect((await stacks().listStacks({})).stacks.map(({ id }) => id)).not.toContain("typed");
});
