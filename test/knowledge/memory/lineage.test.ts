import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { v7 as timeOrderedId } from "uuid";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { EventService } from "#gen/events";
import { GraphService } from "#gen/graph";
import { SearchService } from "#gen/search";
import { StackService } from "#gen/stacks";
import { WorkflowService } from "#gen/workflows";
import { resolveLimits } from "../../../broker/base/config/limits.js";
import { appendAssessments } from "../../../broker/policy/trust/assessments.js";
import { add, endedRuns } from "../../jobs/triggers/support.js";
import { connect } from "../../policy/access/support.js";
import { TestBroker } from "../../support/broker.js";
import { note, openMemory, record, refusedPaths, scratchDatabase } from "../../support/memory.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { exported, fileOf, imported, noteLine } from "../archive/support.js";

const plugin = (name) => `
import { definePlugin } from "tenon-sdk";
export default definePlugin({
  name: "${name}",
  version: "1.0.0",
  tools: {
    read: { run: async ({ query }, context) => ({ found: (await context.search(query)).length }) },
    write: {
      async run({ text, query, derivedFrom }, context) {
        if (query) await context.search(query);
        return { id: await context.note(text, { derivedFrom }) };
      },
    },
  },
});`;

const broker = new TestBroker({
  files: Object.fromEntries(["bad", "one", "two"].map((name) => [`plugins/${name}_plugin.js`, plugin(name)])),
});
const trust = (entity, score) => broker.trust.setTrust({ entity, domain: "memory", score });
const write = async (name, text, more = {}) => (await broker.call(`${name}.write`, { text, ...more })).id;
const loaded = async () => JSON.parse((await broker.memory.loadMemory({})).text).notes;
const notes = async () => (await loaded()).map(({ content }) => content).sort();
const tenon = async (line) => (await broker.cli(line.split(" "))).stdout;
let stacks = 0;
async function useNewStack() {
  await broker.stub(StackService).createStack({ id: `s${++stacks}` });
  await broker.stub(StackService).useStack({ id: `s${stacks}` });
}

beforeAll(() => broker.start());
beforeEach(() => Promise.all([useNewStack(), trust("plugin:bad", 0.5)]));
afterAll(() => broker.close());

test("two plugins build on a poisoned memory, and distrust of its source leaves working memory clean", async () => {
  const poison = await write("bad", "poison");
  const derived = await write("one", "derived", { derivedFrom: [poison] });
  const deeper = await write("two", "deeper", { derivedFrom: [derived] });
  const misled = await write("two", "misled", { query: "derived" });
  await write("two", "innocent");
  await broker.memory.writeMemories({ records: [note("operator", { derivedFrom: [deeper] })] });
  expect(await tenon("trust impact plugin:bad")).toMatch(/wrote: 1 .*that: 2 .*suspect: 2 /s);

  await trust("plugin:bad", 0.1);
  expect(await notes()).toEqual(["innocent"]);
  const { hits } = await broker
    .stub(SearchService)
    .search({ query: "poison derived deeper misled innocent" });
  expect(hits.map(({ content }) => content)).toEqual(["innocent", "misled"]);
  const events = [];
  for await (const batch of broker.stub(EventService).readEvents({ after: "0", types: ["memory.written"] }))
    events.push(...batch.events.map(({ dataJson }) => JSON.parse(dataJson).content));
  expect(events).toEqual(["misled", "innocent", "operator"]);
  expect(await tenon(`memory why ${misled}`)).toMatch(
    /\[suspect\] misled\n {2}read .*derived\n {4}derived from .*poison/,
  );

  await broker.memory.forgetMemories({ ids: [poison, derived] });
  expect(await broker.memory.confirmMemories({ ids: [misled, deeper] })).toMatchObject({ count: 1 });
  expect(await notes()).toEqual(["innocent", "misled"]);
  const file = await exported(broker);
  await useNewStack();
  await imported(broker, file);
  expect(await exported(broker)).toBe(file);
  expect(await notes()).toEqual(["innocent", "misled"]);
  await trust("plugin:bad", 0.5);
  expect(await notes()).toEqual(["deeper", "innocent", "misled", "operator"]);
});

test("a step depends on the steps that feed it, and an agent on what it read outside any call", async () => {
  await write("bad", "poison");
  const steps = [
    { id: "look", tool: "one.read", input: { query: "poison" } },
    { id: "fed", tool: "two.write", input: { text: "fed {{ steps.look.found }}" } },
    { id: "after", tool: "two.write", depends_on: ["look"], input: { text: "after" } },
  ];
  const workflow = { case: "source", value: { yaml: JSON.stringify({ name: "flow", steps }) } };
  for await (const _ of broker.stub(WorkflowService).runWorkflow({ workflow }));
  const agent = connect(broker.address, { as: "agent" });
  await agent.memory.writeMemories({ records: [note("before")] });
  await agent.call("one.read", { query: "poison" });
  await agent.call("two.write", { text: "relayed" });
  expect(await notes()).toEqual(["after", "before", "fed 1", "poison", "relayed"]);
  await trust("plugin:bad", 0.1);
  expect(await notes()).toEqual(["after", "before"]);
});

test("a trigger's run depends on all that its event's memory rests on", async () => {
  const on = [
    {
      event: "memory.written",
      if: "event.content.startsWith('spark')",
      input: { text: "{{ event.content }}" },
    },
  ];
  await add(broker, "echo", on, [
    { id: "write", tool: "two.write", input: { text: "of {{ inputs.text }}" } },
  ]);
  onTestFinished(() => broker.stub(WorkflowService).removeWorkflow({ name: "echo" }));
  await write("one", "spark 1", { derivedFrom: [await write("bad", "poison")] });
  await write("one", "spark 2");
  await endedRuns(broker, "echo", 2);
  expect(await notes()).toContain("of spark 1");
  await trust("plugin:bad", 0.1);
  expect(await notes()).toEqual(["of spark 2", "spark 2"]);
});

test("what is written after reading a built-in template can be exported and imported", async () => {
  const reader = connect(broker.address, { as: "modeller" });
  const { templates } = await reader.stub(GraphService).listTemplates({});
  expect(templates.map(({ source }) => source)).toContain("system");
  await reader.memory.writeMemories({ records: [note("modelled")] });
  const file = await exported(broker);
  await useNewStack();
  await imported(broker, file);
  expect(await exported(broker)).toBe(file);
});

test("suspect disputes do not take the place of a sound one in working memory", async () => {
  const supersedes = [await write("one", "port 80")];
  const dispute = (as, ...records) => connect(broker.address, { as }).memory.writeMemories({ records });
  await dispute("sound", note("port 81", { supersedes }));
  await connect(broker.address, { as: "gullible" }).call("bad.read", { query: "nothing" });
  await dispute("gullible", ...[1, 2, 3].map((n) => note(`port ${n}`, { supersedes })));
  await trust("plugin:bad", 0.1);
  expect((await loaded()).at(-1)).toMatchObject({
    content: "port 80",
    disputed_by: [{ content: "port 81" }],
  });
});

test("an import links memories that come in any order, or in a circle", async () => {
  const line = (serial, source, parent) => {
    const record = {
      note: { content: `n${serial}`, noteType: "note" },
      derivedFrom: [noteLine(parent, "").id],
    };
    return noteLine(serial, "", { source, record });
  };
  await imported(broker, fileOf([line(1, "plugin:one", 2), line(2, "plugin:two", 3)]));
  await trust("plugin:bad", 0.1);
  expect(await notes()).toEqual(["n1", "n2"]);
  await imported(broker, fileOf([line(3, "plugin:bad", 1)]));
  expect(await notes()).toEqual([]);
  expect(await exported(broker)).toContain('"version":1');
});

test("working memory has identical memories once, and a dispute beside its memory", async () => {
  const id = await write("one", "port 80");
  await connect(broker.address, { as: "echo" }).memory.writeMemories({
    records: Array(99).fill(note("port 80")),
  });
  await connect(broker.address, { as: "peer" }).memory.writeMemories({
    records: [note("port 81", { supersedes: [id] })],
  });
  expect(await loaded()).toMatchObject([
    { content: "port 81" },
    { id, count: 100, disputed_by: [{ source: "client:peer", content: "port 81" }] },
  ]);
  await tenon(`memory settle ${id} --accept`);
  expect(await notes()).toEqual(["port 81"]);
});

test("whether a correction takes effect follows the trust as it is now", async () => {
  const { operator, plugin } = await openMemory();
  const [a, b] = [plugin("a"), plugin("b")];
  const assess = (score) => operator.setTrust({ entity: "plugin:b", domain: "memory", score });
  const found = async () => (await operator.find("port")).sort();
  const [id] = await a.write(note("port 80"));
  const { ids, warnings } = await b.writeMemories({
    records: [note("port 81", { supersedes: [id], derivedFrom: ["no\0id"] })],
  });
  expect(warnings).toEqual([expect.stringContaining("names no memory"), expect.stringContaining("disputed")]);
  expect((await operator.listMemories({ disputed: true })).memories).toMatchObject([{ id, disputedBy: ids }]);
  await expect(b.settleDispute({ id, decision: "accept" })).rejects.toMatchObject({
    reason: "MEMORY_NOT_OWN",
  });
  expect((await a.settleDispute({ id, decision: "reject" })).memory.disputedBy).toEqual([]);
  expect(await found()).toEqual(["port 80", "port 81"]);
  await assess(0.6);
  expect(await found()).toEqual(["port 81"]);
  expect((await operator.listTrustSuggestions({ sources: ["plugin:a"] })).suggestions).toMatchObject([
    { corrected: 1, suggested: 0.43 },
  ]);
  expect((await operator.getTrustImpact({ source: "plugin:b" })).stacks).toMatchObject([
    { restored: { count: 1 } },
  ]);
  await assess(0.1);
  expect(await found()).toEqual(["port 80"]);
  await assess(0.6);
  await b.forgetMemories({ ids });
  expect(await found()).toEqual(["port 80"]);
});

test("every source that was read is kept past the bound, and across a restart", async () => {
  const database = scratchDatabase();
  const first = await openMemory(database);
  await first.plugin("bad").write(note("poison"));
  await first.operator.write(...Array.from({ length: 80 }, (_, n) => note(`filler ${n}`)));
  await first.client("agent").find("poison");
  await first.client("agent").listMemories({ source: "operator" });
  await first.client("agent").write(note("misled"));
  await first.store.close();
  const { operator, client } = await openMemory(database);
  const [id] = await client("agent").write(record("relationship", { otherEntityId: "ann" }));
  await operator.setTrust({ entity: "plugin:bad", score: 0.1 });
  expect((await operator.listMemories({ suspect: true })).memories).toHaveLength(2);
  expect((await operator.getLineage({ id })).nodes).toMatchObject([
    { partial: true, sources: [{ source: "plugin:bad", effect: "marks" }] },
  ]);
});

/** The texts of the memories that are suspect once plugin:bad is distrusted. */
async function suspects(operator) {
  await operator.setTrust({ entity: "plugin:bad", score: 0.1 });
  const { memories } = await operator.listMemories({ suspect: true });
  return memories.map(({ record }) => record.kind.value.content).sort();
}

test("a read counts for the length of the window, and the next read begins it anew", async () => {
  const limits = resolveLimits();
  const { operator, plugin, client } = await openMemory(scratchDatabase(), limits);
  const agent = client("agent");
  // The clock stays in the past. An id made in the future would date every later id of this process.
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 2 * limits.lineageWindowMs });
  onTestFinished(() => void vi.useRealTimers());
  const pass = (windows) => vi.setSystemTime(Date.now() + windows * limits.lineageWindowMs);
  await plugin("bad").write(note("poison"));
  await agent.find("poison");
  pass(0.9);
  await agent.write(note("within"));
  pass(0.25);
  await agent.write(note("after"));
  await agent.find("poison");
  await agent.write(note("anew"));
  expect(await suspects(operator)).toEqual(["anew", "within"]);
});

test.runIf(ON_POSTGRES)("what an agent read at one broker counts when it writes at another", async () => {
  const database = scratchDatabase();
  const [here, there] = [await openMemory(database), await openMemory(database)];
  await here.plugin("bad").write(note("poison"));
  await there.client("agent").write(note("before"));
  await here.client("agent").find("poison");
  await there.client("agent").write(note("misled"));
  await there.client("other").write(note("innocent"));
  expect(await suspects(there.operator)).toEqual(["misled"]);
});

test("a node and an assessment count as read", async () => {
  const { operator, plugin, client } = await openMemory();
  const { id } = await plugin("bad").createNode({ label: "poison" });
  const start = await operator.createNode({ label: "start" });
  await operator.createEdge({ label: "to", sourceNodeId: start.id, targetNodeId: id });
  await plugin("bad").setTrust({ entity: "example.com", score: 1 });
  const reads = {
    getNode: { id },
    getNeighbours: { nodeId: start.id },
    getTrust: { entity: "example.com" },
    getTrustHistory: { entity: "example.com" },
    listNodes: {},
    countNodes: {},
  };
  for (const [rpc, request] of Object.entries(reads)) {
    await client(rpc.toLowerCase())[rpc](request);
    await client(rpc.toLowerCase()).write(note(rpc));
  }
  expect(await suspects(operator)).toEqual(Object.keys(reads).slice(0, -1).sort());
});

test("each record of a request inherits from its own parents, among many sources", async () => {
  const { operator, client } = await openMemory();
  const names = Array.from({ length: 70 }, (_, n) => `c${n + 10}`);
  const roots = (await Promise.all(names.map((name) => client(name).write(note(name))))).flat();
  const [low, high] = await client("hub").write(
    note("low", { derivedFrom: roots.slice(0, 40) }),
    note("high", { derivedFrom: roots.slice(30) }),
  );
  const ids = await client("leaf").write(
    ...[[high], [low], [low, high], [roots[69]], []].map((derivedFrom) => note("leaf", { derivedFrom })),
  );
  const sourcesOf = async (id) =>
    (await operator.getLineage({ id })).nodes[0].sources.map((it) => `${it.effect} ${it.source}`);
  expect(await Promise.all(ids.map(sourcesOf))).toEqual(
    [[...names.slice(30), "hub"], [...names.slice(0, 40), "hub"], [...names, "hub"], [names[69]], []].map(
      (some) => some.map((name) => `hides client:${name}`),
    ),
  );
});

test("large disputes are named and not shown, so that a peer cannot make a search fail", async () => {
  const { operator, plugin } = await openMemory();
  const supersedes = await plugin("a").write(...Array.from({ length: 10 }, (_, n) => note(`port ${n}`)));
  const large = note(".".repeat(1_000_000), { supersedes });
  const ids = await plugin("b").write(large, large, note("wrong", { supersedes }));
  const { results } = await operator.searchMemories({ query: "port" });
  expect(results).toMatchObject(
    Array(10).fill({ memory: { disputedBy: ids.toReversed() }, corrections: [{ id: ids[2] }] }),
  );
});

test("threads and disputes are searched with thousands of sources assessed", async () => {
  const { operator, plugin, trust } = await openMemory();
  const [id] = await plugin("a").write(
    note("which breed", { thread: "t" }),
    note("a lurcher", { thread: "t" }),
  );
  await plugin("b").write(note("no dog", { supersedes: [id] }));
  const assessments = Array.from({ length: 5000 }, (_, n) => ({
    ...{ stack: null, id: timeOrderedId(), entity: `client:c${n}`, domain: "memory", score: (n % 10) / 10 },
    ...{ evidence: undefined, source: "operator", createdAtMs: 0 },
  }));
  await trust.change("SetTrust", (db) => appendAssessments(db, assessments));
  expect(await operator.find("breed")).toEqual(["which breed", "a lurcher"]);
});

test("a thread and a time filter a listing, and are checked", async () => {
  const { operator } = await openMemory();
  const when = { thread: "chat", occurredAt: timestampFromMs(5000) };
  const ids = await operator.write(
    note("a", when),
    record("relationship", { otherEntityId: "b" }, when),
    note("c"),
  );
  for (const filter of [{ thread: "chat" }, { occurredBefore: timestampFromMs(5001) }])
    expect((await operator.listMemories(filter)).memories).toMatchObject([{ id: ids[1] }, { id: ids[0] }]);
  const bad = note("d", { thread: " ", occurredAt: { seconds: 2n ** 60n } });
  expect(await refusedPaths(operator.write(bad))).toEqual(["/records/0/thread", "/records/0/occurred_at"]);
});
