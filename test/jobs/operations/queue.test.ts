import { timestampMs } from "@bufbuild/protobuf/wkt";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { Code } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { TestBroker } from "../../support/broker.js";
import { JOBS, operationsOf, untilAllHavePlaces, withJobs } from "./support.js";

const broker = new TestBroker(
  withJobs(
    { max_running_operations: 1, max_queued_operations: 40, max_queued_bytes: 100_000 },
    { "plugins/single_plugin.js": JOBS.replace('name: "jobs",', 'name: "single", maxConcurrency: 1,') },
  ),
);
const { stub, queue, wait, get, cancel, run, begin } = operationsOf(broker);
const HOUR_MS = 3_600_000;

beforeAll(() => broker.start());
afterAll(() => broker.close());

function asClient(name) {
  const channel = new Channel(broker.address, { as: name });
  onTestFinished(() => channel.close());
  return channel.stub(OperationService);
}

test("an operation keeps its input and output exactly, with its times", async () => {
  const inputJson = '{"big":9007199254740993,"text":"a\\u0000é"}';
  const queued = await stub().queueOperation({ tool: "jobs.echo", inputJson });
  expect(queued).toMatchObject({
    kind: "tool",
    name: "jobs.echo",
    state: "queued",
    owner: "operator",
    attempts: 0,
  });
  const ended = await wait(queued.id);
  expect(ended).toMatchObject({ state: "succeeded", attempts: 1, inputJson, outputJson: inputJson });
  expect(timestampMs(ended.endedAt)).toBeGreaterThanOrEqual(timestampMs(ended.startedAt));
  expect(await cancel(queued.id)).toEqual(ended);
});

test.each([
  ["jobs.missing", {}, "TOOL_NOT_FOUND"],
  ["jobs.note", {}, "INVALID_INPUT"],
  ["jobs.echo", { stackId: "missing" }, "STACK_NOT_FOUND"],
  ["jobs.echo", { retries: 101 }, "INVALID_FIELD"],
  ["jobs.echo", { timeoutMs: 0 }, "INVALID_FIELD"],
])("%s with %j is refused as %s", async (tool, options, reason) => {
  await expect(queue(tool, {}, options)).rejects.toMatchObject({ reason });
});

test("higher priority runs first, and equal priority in the order queued", async () => {
  await begin("jobs.hold", { label: "first" });
  const ids = [];
  for (const priority of [0, -5, 7, 0]) ids.push(await queue("jobs.note", { label: "turn" }, { priority }));
  await untilAllHavePlaces(broker);
  await broker.call("jobs.release", { label: "first" });
  const ended = await Promise.all(ids.map(wait));
  expect(ended.map(({ outputJson }) => JSON.parse(outputJson).runs)).toEqual([2, 4, 1, 3]);
});

test("a delay holds an operation back, even one longer than a timer can be", async () => {
  const distant = await queue("jobs.echo", {}, { delayMs: 2 ** 32 - 1 });
  const { createdAt, startedAt } = await run("jobs.echo", {}, { delayMs: 200 });
  expect(timestampMs(startedAt) - timestampMs(createdAt)).toBeGreaterThanOrEqual(200);
  expect(await cancel(distant)).toMatchObject({
    state: "cancelled",
    attempts: 0,
    failure: { mayHaveRun: false },
  });
});

describe("retries", () => {
  test("pause for longer each time, and success clears the failure", async () => {
    const ended = await run("jobs.flaky", { label: "twice", failures: 2 }, { retries: 5 });
    expect(ended).toMatchObject({ state: "succeeded", attempts: 3 });
    expect(ended.failure).toBeUndefined();
    expect(timestampMs(ended.endedAt) - timestampMs(ended.startedAt)).toBeGreaterThanOrEqual(750);
  });

  test("run out, leaving the last failure", async () => {
    const ended = await run("jobs.flaky", { label: "always", failures: 9 }, { retries: 1 });
    expect(ended).toMatchObject({ state: "failed", attempts: 2, failure: { message: "failure 2" } });
  });

  test("are not spent on bad input", async () => {
    const ended = await run(
      "jobs.flaky",
      { label: "bad", failures: 9, code: Code.InvalidArgument },
      { retries: 3 },
    );
    expect(ended).toMatchObject({ state: "failed", attempts: 1 });
  });
});

test("a timeout ends an attempt", async () => {
  const ended = await run("jobs.hold", { label: "slow" }, { timeoutMs: 100 });
  expect(ended).toMatchObject({ state: "failed", failure: { reason: "DEADLINE_EXCEEDED" } });
});

test("a watch shows progress and then the end", async () => {
  const id = await queue("jobs.hold", { label: "watched" }, { delayMs: 50 });
  const seen = [];
  for await (const operation of stub().watchOperation({ id })) {
    seen.push(operation);
    if (operation.state !== "running" || !operation.progress) continue;
    expect((await get(id)).progress).toMatchObject({ done: 1, total: 2, message: "holding" });
    await broker.call("jobs.release", { label: "watched" });
  }
  expect(seen.at(-1)).toMatchObject({ state: "succeeded", outputJson: '{"runs":1}', progress: { done: 1 } });
});

test("a cancel reaches the tool and its waiters, spends no retry, and frees the slot", async () => {
  const id = await begin("jobs.hold", { label: "unwanted" }, { retries: 3 });
  const waiting = wait(id);
  expect(await cancel(id)).toMatchObject({ state: "cancelled", attempts: 1, failure: { mayHaveRun: true } });
  expect((await waiting).state).toBe("cancelled");
  expect((await run("jobs.note", { label: "unwanted aborted" })).outputJson).toBe('{"runs":2}');
});

test("only the owner and the operator see an operation, which runs as the owner", async () => {
  const [owner, other] = [asClient("owner"), asClient("other")];
  const { id } = await owner.queueOperation({ tool: "jobs.context", thinkingMode: "low" });
  const { outputJson } = await owner.waitOperation({ id });
  expect(JSON.parse(outputJson)).toEqual({ caller: "client:owner", stackId: "default", thinkingMode: "low" });
  expect((await get(id)).owner).toBe("client:owner");
  for (const rpc of [other.getOperation, other.waitOperation, other.cancelOperation]) {
    await expect(rpc({ id })).rejects.toMatchObject({ reason: "OPERATION_NOT_FOUND" });
  }
  await expect(other.watchOperation({ id }).next()).rejects.toMatchObject({ reason: "OPERATION_NOT_FOUND" });
  expect((await other.listOperations({})).operations).toEqual([]);
});

test("a list is filtered and paged, newest first, without inputs", async () => {
  const client = asClient("lister");
  const ids = [];
  for (const tool of ["jobs.echo", "jobs.context", "jobs.echo", "jobs.echo"]) {
    ids.push((await client.queueOperation({ tool, delayMs: HOUR_MS })).id);
  }
  await cancel(ids[2]);
  const first = await client.listOperations({ name: "jobs.echo", pageSize: 2 });
  const second = await client.listOperations({ name: "jobs.echo", pageToken: first.nextPageToken });
  expect(first.operations).toMatchObject([{ id: ids[3], inputJson: "" }, { id: ids[2] }]);
  expect(second).toMatchObject({ operations: [{ id: ids[0] }], nextPageToken: "" });
  expect((await client.listOperations({ state: "cancelled" })).operations).toMatchObject([{ id: ids[2] }]);
  expect((await client.listOperations({ kind: "chat" })).operations).toEqual([]);
  await expect(client.listOperations({ state: "done" })).rejects.toMatchObject({ reason: "INVALID_FIELD" });
});

test("each owner's queue has a limit on its length and on its bytes", async () => {
  const client = asClient("eager");
  const add = (inputJson = "{}") => client.queueOperation({ tool: "jobs.echo", inputJson, delayMs: HOUR_MS });
  await expect(add(JSON.stringify({ text: "x".repeat(100_000) }))).rejects.toThrow("limits.max_queued_bytes");
  const results = await Promise.allSettled(Array.from({ length: 41 }, () => add()));
  expect(results.filter(({ status }) => status === "rejected")).toMatchObject([
    { reason: { reason: "QUEUE_FULL" } },
  ]);
  expect((await run("jobs.echo")).state).toBe("succeeded");
  await cancel(results.find(({ value }) => value).value.id);
  expect((await add()).state).toBe("queued");
});

test("an operation keeps the stack that it was queued on, even none", async () => {
  const stacks = broker.stub(StackService);
  await begin("jobs.hold", { label: "meanwhile" });
  await stacks.detachStack({});
  const id = await queue("jobs.context");
  await stacks.useStack({ id: "default" });
  await broker.call("jobs.release", { label: "meanwhile" });
  expect(JSON.parse((await wait(id)).outputJson)).toEqual({ caller: "operator" });
});

test("deleting a stack ends its operations and their watches, and takes them with it", async () => {
  const stackId = "doomed";
  await broker.stub(StackService).createStack({ id: stackId });
  const ids = [
    await begin("jobs.hold", { label: "doomed" }, { stackId }),
    await queue("jobs.echo", {}, { stackId, delayMs: HOUR_MS }),
  ];
  const watches = ids.map((id) => stub().watchOperation({ id }));
  for (const watch of watches) await watch.next();
  await broker.stub(StackService).deleteStack({ id: stackId });
  for (const watch of watches) expect((await watch.next()).value.failure.message).toContain("was deleted");
  for (const id of ids) await expect(get(id)).rejects.toMatchObject({ reason: "OPERATION_NOT_FOUND" });
});

describe("with one slot", () => {
  test("operations that wait for operations all end", async () => {
    const ended = await Promise.all([3, 3, 2].map((depth) => run("jobs.tree", { depth })));
    expect(ended.map(({ outputJson }) => JSON.parse(outputJson).leaves)).toEqual([8, 8, 4]);
  });

  test("a wait for itself is refused", async () => {
    const { id } = await broker.call("jobs.queue", { tool: "jobs.wait_for_itself" });
    expect((await wait(id)).failure.message).toContain("would never end");
  });

  test("a wait that needs the last slot of the waiting plugin is refused, and the work still runs", async () => {
    await expect(broker.call("single.tree", { depth: 1 })).rejects.toThrow("max_concurrency");
    expect((await run("single.tree", { depth: 1 })).failure.message).toContain("max_concurrency");
    expect((await run("single.tree", { depth: 0 })).state).toBe("succeeded");
  });
});

test("the command line queues, lists, shows, waits and cancels", async () => {
  const queued = await broker.cli([
    "operation",
    "queue",
    "jobs.note",
    "label=007",
    "--delay",
    "1h",
    "--priority",
    "-3",
  ]);
  const id = queued.stdout.trim();
  const [listed, shown, retried] = await Promise.all([
    broker.cli(["operations", "list", "--name", "jobs.note", "--state", "queued"]),
    broker.cli(["operation", "show", id, "--json"]),
    broker.cli(["operation", "queue", "jobs.flaky", "label=cli", "failures=1", "--retries", "1", "--wait"]),
  ]);
  expect(listed.stdout).toMatch(new RegExp(`${id} +tool +jobs.note +queued +operator`));
  expect(JSON.parse(shown.stdout)).toMatchObject({ priority: -3, input: { label: "007" }, output: null });
  expect(retried).toMatchObject({ code: 0, stdout: '{"runs":2}\n' });
  expect((await broker.cli(["operation", "cancel", id])).stdout).toContain("Cancelled jobs.note");
  expect(await broker.cli(["operation", "wait", id])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("cancelled by operator"),
  });
});
