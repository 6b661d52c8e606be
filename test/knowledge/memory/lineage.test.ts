import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { EventService } from "#gen/events";
import { SearchService } from "#gen/search";
import { StackService } from "#gen/stacks";
import { WorkflowService } from "#gen/workflows";
import { connect } from "../../policy/access/support.js";
import { TestBroker } from "../../support/broker.js";
import { note, openMemory, record, refusedPaths, scratchDatabase } from "../../support/memory.js";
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
