import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { OperationService } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { connect as connectSdk } from "#sdk";
import { Code } from "#sdk/errors";
import { Config } from "../../../broker/base/config/config.js";
import { OPERATOR } from "../../../broker/policy/access/principal.js";
import { RateLimits } from "../../../broker/policy/access/rate-limits.js";
import { HttpBroker } from "../../api/mcp/http/support.js";
import { begin, source } from "../../jobs/workflows/support.js";
import { prepareBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { holder } from "./support.js";

const RATE_LIMITED = { code: Code.ResourceExhausted, reason: "RATE_LIMITED", mayHaveRun: false };
/** So slow that nothing comes back during a test. */
const only = (burst) => ({ per_second: 0.001, burst });

const PLUGIN = `
import { definePlugin } from "tenon-sdk";
export default definePlugin({ name: "deputy", version: "1.0.0", tools: {
  noop: { run: () => ({}) },
  relay: { run: (_, { tools }) => tools.call("deputy.noop") },
} });`;

const broker = new HttpBroker({
  config: {
    plugins: { deputy: { act_as_caller: true } },
    rate_limits: {
      "client:*": only(3),
      "client:roomy": only(5),
      "client:roomier": only(5),
      "plugin:deputy": only(3),
    },
  },
});
beforeAll(() => {
  broker.write({ "plugins/deputy_plugin.js": PLUGIN });
  return broker.start();
});
afterAll(() => broker.close());

test("a bucket refills at its rate, up to its burst, and says how long to wait", () => {
  let now = 0;
  const rates = new RateLimits(new Map([["client:*", { perSecond: 4, burst: 2 }]]), () => now);
  const spend = () => rates.spend("client:a");
  for (const rest of [0, 60_000]) {
    now += rest;
    spend();
    spend();
    expect(spend).toThrow("Try again in 250 ms");
    now += 125;
    expect(spend).toThrow("Try again in 125 ms");
    now += 125;
    spend();
  }
  for (let count = 0; count < 10; count++) rates.spend(OPERATOR.id);
});

test("all of a name's tokens share one limit, over calls and other requests, and no other name does", async () => {
  const [first, second] = [await holder(broker, "shared"), await holder(broker, "shared")];
  await first.call("deputy.noop");
  await second.tools.listTools({});
  const { id } = await first.operations.queueOperation({ tool: "deputy.noop", inputJson: "{}" });
  const error = await failureOf(second.call("deputy.noop"));
  expect(error).toMatchObject(RATE_LIMITED);
  expect(JSON.parse(error.detailsJson).retry_after_ms).toBeGreaterThan(900_000);
  expect(await failureOf(first.memory.listMemories({}))).toMatchObject(RATE_LIMITED);
  expect((await broker.stub(OperationService).waitOperation({ id })).state).toBe("succeeded");
  expect(await (await holder(broker, "apart")).call("deputy.noop")).toEqual({});
});

test("each call of a Pipeline counts, and only those over the limit fail", async () => {
  const client = connectSdk({ address: broker.address, as: "roomy" });
  onTestFinished(() => client.close());
  const results = await Promise.allSettled(Array.from({ length: 8 }, () => client.call("deputy.noop")));
  expect(results.map(({ reason }) => reason?.reason ?? "ok")).toEqual([
    ...Array(5).fill("ok"),
    ...Array(3).fill("RATE_LIMITED"),
  ]);
});

test("what a plugin does as its caller counts against the plugin", async () => {
  const client = await holder(broker, "relayed");
  for (let count = 0; count < 3; count++) await client.call("deputy.relay");
  expect((await failureOf(broker.call("deputy.relay"))).message).toContain("plugin:deputy is over its limit");
});

test("the steps of an inline workflow are paced by its caller's rate, and the caller can still cancel it", async () => {
  const client = await holder(broker, "roomier");
  const id = await begin(client, [{ id: "each", tool: "deputy.noop", for_each: Array(300).fill(0) }]);
  const states = async () =>
    (await broker.stub(OperationService).listOperations({ parentId: id })).operations.map(
      ({ state }) => state,
    );
  await expect.poll(states).toEqual(Array(4).fill("succeeded"));
  expect((await client.stub(WorkflowService).cancelWorkflowRun({ id })).operation.state).toBe("cancelled");
  expect(await states()).toHaveLength(4);
});

test("the steps of a workflow that the operator added are not counted", async () => {
  const steps = [{ id: "each", tool: "deputy.noop", for_each: Array(20).fill(0) }];
  await broker.stub(WorkflowService).addWorkflow({ source: source({ name: "many", steps }) });
  expect((await (await holder(broker, "served")).call("workflow.many")).result).toHaveLength(20);
});

test("paced work goes on as the bucket refills, in order, and leaves when it is aborted", async () => {
  const rates = new RateLimits(new Map([["client:a", { perSecond: 200, burst: 1 }]]));
  const [kept, dropped] = [new AbortController(), new AbortController()];
  const order = [];
  const turns = [kept, dropped, kept, kept].map(({ signal }, index) =>
    rates.pace("client:a", signal).then(
      () => order.push(index),
      () => {},
    ),
  );
  dropped.abort();
  await Promise.all(turns);
  expect(order).toEqual([0, 2, 3]);
  expect(rates.pace("client:unlimited", kept.signal)).toBeUndefined();
});

test("each MCP call counts", async () => {
  const client = await broker.connect("2026", await broker.bearer("agent"));
  const texts = [];
  for (let count = 0; count < 4; count++)
    texts.push(JSON.stringify(await client.answer("tools/call", { name: "deputy__noop" })));
  expect(texts.map((text) => text.includes("Try again in"))).toEqual([false, false, false, true]);
});

test("a key that names no principal is refused", () => {
  const { home } = prepareBroker({ config: { rate_limits: { laptop: only(1) } } });
  expect(() => Config.load(home)).toThrow('"laptop" is not client:NAME');
});
