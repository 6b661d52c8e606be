import { PassThrough } from "node:stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { ImportService } from "#gen/import";
import { OperationService } from "#gen/operations";
import { SearchService } from "#gen/search";
import { TrustService } from "#gen/trust";
import { WorkflowService } from "#gen/workflows";
import { Code } from "#sdk/errors";
import { responses } from "#sdk/wire/channel";
import { openStore } from "../../../broker/store/store.js";
import { failureOf } from "../../support/failure.js";
import { BAD_TOKEN, BrokerWithStacks, connect, holder, STACK_FORBIDDEN } from "./support.js";

const broker = new BrokerWithStacks({ ownProcess: true });
beforeAll(() => broker.setUp());
afterAll(() => broker.close());

const HOUR_MS = 3_600_000;
const ended = (id) => broker.stub(OperationService).waitOperation({ id });
const untilHeld = (held) => expect.poll(() => broker.call("deputy.held")).toEqual({ held });
const runOf = (client, tool, input = {}, request = {}) =>
  client.stub(WorkflowService).runWorkflow({
    workflow: {
      case: "source",
      value: { yaml: JSON.stringify({ name: "flow", steps: [{ id: "only", tool, input }] }) },
    },
    ...request,
  });

describe("a limit to stacks", () => {
  test("holds in every service, whether or not the stack exists", async () => {
    const client = await holder(broker, "worker", { stackIds: ["work"] });
    for (const stackId of ["home", "missing"]) {
      const note = { kind: { case: "note", value: { content: "x" } } };
      for (const ask of [
        () => client.call("own.who", {}, { stackId }),
        () => client.memory.writeMemories({ stackId, records: [note] }),
        () => client.memory.listMemories({ stackId }),
        () => client.memory.getGoals({ stackId }),
        () => client.memory.getRelationships({ stackId }),
        () => client.memory.searchMemories({ stackId }),
        () => client.memory.loadMemory({ stackId }),
        () => client.stub(TrustService).getTrust({ stackId, entity: "shop" }),
        () => client.stub(GraphService).listNodes({ stackId }),
        () => client.stub(SearchService).search({ stackId, query: "x" }),
        () => client.stub(ImportService).listDocuments({ stackId }),
        () => client.stub(ImportService).importDocument([{ stackId, name: "a.txt" }]),
        () => client.operations.queueOperation({ stackId, tool: "own.who" }),
        () => runOf(client, "own.who", {}, { stackId }),
      ]) {
        expect(await failureOf(ask()), String(ask)).toMatchObject(STACK_FORBIDDEN);
      }
    }
  });

  test("makes the default the active stack if that is allowed, else the first", async () => {
    const defaultOf = async (stackIds) =>
      (await (await holder(broker, "worker", { stackIds })).call("own.who")).stackId;
    expect(await defaultOf(["work", "home"])).toBe("home");
    expect(await defaultOf(["work", "lab"])).toBe("work");
  });

  test.each(["deputy", "own"])(
    "holds for what %s does for a call, an operation or a step",
    async (plugin) => {
      const client = await holder(broker, "worker", { stackIds: ["work"] });
      const tool = `${plugin}.relay`;
      expect(await client.call(tool, { tool: "own.who" })).toMatchObject({ stackId: "work" });
      const astray = { tool: "own.who", stackId: "home" };
      const refusal = { message: expect.stringContaining('only the stacks work, not "home"') };
      expect(await failureOf(client.call(tool, astray))).toMatchObject(refusal);
      const { id } = await client.operations.queueOperation({ tool, inputJson: JSON.stringify(astray) });
      expect((await ended(id)).failure).toMatchObject(refusal);
      const events = [];
      for await (const event of runOf(client, tool, astray)) events.push(event);
      expect(events.at(-1).event.value.failure).toMatchObject(refusal);
    },
  );

  test("hides its name's operations on other stacks", async () => {
    const wide = await holder(broker, "shared");
    const narrow = await holder(broker, "shared", { stackIds: ["work"] });
    const queue = (stackId) => wide.operations.queueOperation({ tool: "own.who", stackId });
    const [atHome, atWork] = [await queue("home"), await queue("work")];
    expect((await narrow.operations.listOperations({})).operations).toMatchObject([{ id: atWork.id }]);
    expect((await failureOf(narrow.operations.getOperation({ id: atHome.id }))).code).toBe(Code.NotFound);
  });
});

describe("revoking", () => {
  test("ends every open call and stream, and the tools hear of it", async () => {
    const client = await holder(broker, "busy");
    const sibling = await holder(broker, "busy");
    const { id } = await sibling.operations.queueOperation({ tool: "own.who", delayMs: HOUR_MS });
    const request = { tool: "deputy.hold", inputJson: "{}" };
    const pipeline = client.tools.pipeline();
    pipeline.write({ calls: [{ id: 1, request }] });
    const upload = new PassThrough({ objectMode: true });
    upload.write({ name: "half.txt", content: Buffer.from("The first half") });
    const failures = [
      client.stub(ImportService).importDocument(upload),
      client.tools.watchTools({}),
      client.operations.waitOperation({ id }),
      client.operations.watchOperation({ id }),
      client.tools.callTool(request),
      client.tools.streamTool(request),
      responses(pipeline),
      client.call("deputy.relay", { tool: "deputy.hold" }),
    ].map(failureOf);
    await untilHeld(4);
    await client.revoke();
    for (const failure of await Promise.all(failures)) {
      expect(failure).toMatchObject({ ...BAD_TOKEN, mayHaveRun: true });
    }
    await untilHeld(0);
    expect((await sibling.operations.getOperation({ id })).state).toBe("queued");
    expect((await sibling.stub(ImportService).listDocuments({})).documents).toEqual([]);
  });

  test("fails its operations and runs at once, though its name has other rights", async () => {
    const client = await holder(broker, "queuer");
    await holder(broker, "queuer");
    const lowered = connect(broker.address, { as: "queuer" });
    const later = { tool: "own.who", delayMs: HOUR_MS };
    const untouched = await lowered.operations.queueOperation(later);
    const waiting = await client.operations.queueOperation(later);
    const running = await client.operations.queueOperation({ tool: "deputy.hold", retries: 5 });
    const run = failureOf(runOf(client, "deputy.hold"));
    await untilHeld(2);
    const [flow] = (await lowered.operations.listOperations({ kind: "workflow" })).operations;
    await client.revoke();
    const failed = (attempts) => ({ state: "failed", attempts, failure: { reason: "BAD_TOKEN" } });
    expect(await ended(waiting.id)).toMatchObject(failed(0));
    expect(await ended(running.id)).toMatchObject(failed(1));
    expect(await ended(flow.id)).toMatchObject(failed(1));
    expect(await run).toMatchObject(BAD_TOKEN);
    await untilHeld(0);
    expect((await lowered.operations.getOperation({ id: untouched.id })).state).toBe("queued");
  });
});

test("tokens outlast a crash, and each operation keeps the rights of its own", async () => {
  const narrow = await holder(broker, "lasting", { tools: ["deputy.*"] });
  const brief = await holder(broker, "lasting", { lifetimeMs: HOUR_MS });
  const doomed = await brief.operations.queueOperation({ tool: "own.who", delayMs: HOUR_MS });
  await holder(broker, "lasting");
  const inputJson = JSON.stringify({ tool: "own.who" });
  const { id } = await narrow.operations.queueOperation({
    tool: "deputy.relay",
    inputJson,
    delayMs: HOUR_MS,
  });
  await broker.stop("SIGKILL");
  // While the daemon is down, the brief token expires and the other's operation becomes due.
  const store = await openStore(broker.database);
  await store.write(async (db) => {
    await db("tokens").where({ id: brief.id }).update({ expires_at: Date.now() });
    await db("operations").where({ id }).update({ due_at: 0 });
  });
  await store.close();
  await broker.start();
  expect((await ended(id)).failure.message).toContain(
    "client:lasting lacks the permission tools.call:own.who",
  );
  expect((await ended(doomed.id)).failure.message).toContain("expired at");
  const again = connect(broker.address, { token: narrow.value });
  expect(await again.call("deputy.who")).toMatchObject({ caller: "client:lasting" });
});

test.each(["deputy", "own"])(
  "a call that %s left behind for a client ends with the token",
  async (plugin) => {
    const client = await holder(broker, "leaver");
    await client.call(`${plugin}.leave`);
    await untilHeld(1);
    await client.revoke();
    await untilHeld(0);
  },
);
