import { afterAll, beforeAll, expect, test } from "vitest";
import { EventService } from "#gen/events";
import { GraphService } from "#gen/graph";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { LAB } from "../../jobs/workflows/support.js";
import { importer } from "../../knowledge/import/support.js";
import { startBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { channel } from "../../support/lab.js";
import { note, openTestStore, record } from "../../support/memory.js";

const broker = new TestBroker({ files: LAB });
beforeAll(() => broker.start());
afterAll(() => broker.close());

const as = async (name: string, more = {}) =>
  channel(broker.address, { token: (await broker.stub(TokenService).createToken({ name, ...more })).value });

async function read(request = {}, from = broker) {
  const all = { events: [], missed: false, cursor: "" };
  for await (const { events, missed, cursor } of from.stub(EventService).readEvents(request)) {
    all.events.push(...events.map((event) => ({ ...event, data: JSON.parse(event.dataJson) })));
    Object.assign(all, { cursor, missed: all.missed || missed });
  }
  return all;
}
const now = async () => (await read()).cursor;
const typesAfter = async (after: string, from = broker) =>
  (await read({ after }, from)).events.map(({ type }) => type);

test("each change is recorded once, in order, and one that fails is not", async () => {
  expect((await read({ after: "0" })).events.at(-1)).toMatchObject({
    type: "plugin.state",
    source: "plugin:lab",
  });
  const after = await now();
  const graph = broker.stub(GraphService);
  const { ids } = await broker.memory.writeMemories({ records: [note("kept")] });
  await broker.memory.forgetMemories({ ids });
  const node = await graph.createNode({ label: "a" });
  await graph.updateNode({ id: node.id, label: "b" });
  const edge = await graph.createEdge({ label: "self", sourceNodeId: node.id, targetNodeId: node.id });
  await graph.updateEdge({ id: edge.id, label: "loop" });
  await graph.deleteNode({ id: node.id });
  await failureOf(graph.createEdge({ label: "none", sourceNodeId: node.id, targetNodeId: node.id }));
  await broker.trust.setTrust({ entity: "example.org", domain: "news", score: 0.2 });
  // A document is ready before its operation ends.
  const { operationId } = await importer(broker).send("a.txt", "Some text");
  await broker.stub(OperationService).waitOperation({ id: operationId });
  expect((await typesAfter(after)).filter((type) => type !== "plugin.state")).toEqual([
    ...["memory.written", "memory.forgotten", "node.created", "node.updated", "edge.created", "edge.updated"],
    ...["edge.deleted", "node.deleted", "trust.changed", "document.ready", "operation.ended"],
  ]);
});

test("a forgotten memory's text is not in the log", async () => {
  const after = await now();
  const { ids } = await broker.memory.writeMemories({
    records: [note("a passing thought", { tags: ["x"] })],
  });
  expect((await read({ after })).events[0].data).toMatchObject({
    id: ids[0],
    content: "a passing thought",
    tags: ["x"],
  });
  await broker.memory.forgetMemories({ ids });
  expect((await read({ after })).events[0].data).toEqual({ id: ids[0], kind: "note", forgotten: true });
  const store = await openTestStore(broker.database);
  expect(JSON.stringify(await store.read((db) => db("events")))).not.toContain("passing");
});

test("a goal's event has its fields, large or small, and a change of its status is a write", async () => {
  const after = await now();
  const description = "d".repeat(10_000);
  const { ids } = await broker.memory.writeMemories({
    records: [
      record("goal", { title: "Ship", description }),
      record("relationship", { otherEntityId: "shop" }),
    ],
  });
  await broker.memory.setGoalStatus({ id: ids[0], status: "completed" });
  const goal = {
    kind: "goal",
    title: "Ship",
    content: `Ship: ${description}`,
    status: "completed",
    tags: [],
  };
  expect((await read({ after })).events.map(({ data }) => data)).toMatchObject([
    goal,
    { other_entity_id: "shop" },
    goal,
  ]);
});

test("deleting a stack with the newest events makes no reader miss any", async () => {
  await broker.stub(StackService).createStack({ id: "brief" });
  const { cursor } = await broker.stub(EventService).emitEvent({ name: "last", stackId: "brief" });
  await broker.stub(StackService).deleteStack({ id: "brief" });
  expect(await read({ after: cursor })).toMatchObject({ events: [], missed: false });
});

test("a reader sees only what its permissions, its stacks and trust let it", async () => {
  await broker.stub(StackService).createStack({ id: "side" });
  const [liar, owner] = [await as("liar"), await as("owner")];
  const after = await now();
  await liar.stub(MemoryService).writeMemories({ records: [note("false")] });
  await liar.stub(EventService).emitEvent({ name: "memory.written" });
  await broker.stub(GraphService).createNode({ label: "n", stackId: "side" });
  const { id } = await owner.stub(OperationService).queueOperation({ tool: "lab.echo" });
  await owner.stub(OperationService).waitOperation({ id });

  expect(await typesAfter(after, owner)).toEqual([
    "memory.written",
    "client:liar/memory.written",
    "node.created",
    "operation.ended",
  ]);
  expect(await typesAfter(after, await as("grapher", { permissions: ["graph.read"] }))).toEqual([
    "node.created",
  ]);
  expect(await typesAfter(after, await as("sided", { stackIds: ["side"] }))).toEqual(["node.created"]);
  expect((await failureOf(read({}, await as("caller", { permissions: ["tools.call"] })))).reason).toBe(
    "PERMISSION_MISSING",
  );
  await broker.trust.setTrust({ entity: "client:liar", domain: "general", score: 0 });
  expect(await typesAfter(after, owner)).toEqual(["node.created", "operation.ended", "trust.changed"]);
  expect((await read({ after, includeDistrusted: true })).events).toHaveLength(5);
});

test("a follower gets every event once, while many write", async () => {
  const seen = [];
  const written = [];
  for await (const { events } of broker
    .stub(EventService)
    .readEvents({ follow: true, types: ["operator/*"] })) {
    if (written.length === 0)
      for (let n = 0; n < 600; n++)
        written.push(broker.stub(EventService).emitEvent({ name: "n", dataJson: `{"n":${n}}` }));
    seen.push(...events.map(({ cursor }) => Number(cursor)));
    if (seen.length >= 600) break;
  }
  expect(seen).toEqual(
    (await Promise.all(written)).map(({ cursor }) => Number(cursor)).sort((a, b) => a - b),
  );
  const { stdout } = await broker.cli(["events", "-n", "2", "--type", "operator/n", "--json"]);
  expect(JSON.parse(stdout).map(({ cursor }) => Number(cursor))).toEqual(seen.slice(-2));
});

test.each([
  [{ name: "a/b" }, "INVALID_FIELD"],
  [{ name: "a", dataJson: "[]" }, "INVALID_JSON"],
  [{ name: "a", dataJson: "{" }, "INVALID_JSON"],
])("%j is not emitted", async (request, reason) => {
  expect((await failureOf(broker.stub(EventService).emitEvent(request))).reason).toBe(reason);
});

test.each([{ max_event_bytes: 2000 }, { max_event_age: "1ms" }])(
  "a reader is told of what %j has dropped",
  async (limits) => {
    const small = await startBroker({ config: { limits } });
    await small.memory.writeMemories({ records: Array.from({ length: 50 }, () => note("x")) });
    await expect.poll(async () => (await read({ after: "1" }, small)).missed).toBe(true);
    const { events, cursor } = await read({ after: "1" }, small);
    expect(events.length).toBeLessThan(20);
    expect(await read({ after: cursor }, small)).toEqual({ events: [], missed: false, cursor: "50" });
    expect((await read({ after: "0" }, small)).missed).toBe(false);
    expect((await read({ after: "51" }, small)).missed).toBe(true);
  },
);
