import { afterAll, beforeAll, expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { TestBroker } from "../../support/broker.js";
import { untilAllHavePlaces } from "../operations/support.js";
import { begin, LAB, run, source } from "./support.js";

const other = LAB["plugins/lab_plugin.js"].replace('name: "lab"', 'name: "other"');
const broker = new TestBroker({
  files: { ...LAB, "plugins/other_plugin.js": other },
  config: { limits: { max_running_operations: 2 } },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const operations = () => broker.stub(OperationService);
const childrenOf = async (parentId) => (await operations().listOperations({ parentId })).operations;

test("workflows that wait hold no slot, whether they are run, nested or queued as tools", async () => {
  const steps = [{ id: "stuck", tool: "lab.flaky", input: { name: "always" }, retries: 100 }];
  await broker.stub(WorkflowService).addWorkflow({ source: source({ name: "stuck", steps }) });
  const ids = [];
  for (const _ of [1, 2, 3]) {
    ids.push(
      await begin(broker, steps),
      await begin(broker, [{ id: "nested", tool: "workflow.stuck" }]),
      (await operations().queueOperation({ tool: "workflow.stuck" })).id,
    );
  }
  for (const id of ids) await expect.poll(() => childrenOf(id)).toHaveLength(1);
  expect((await run(broker, [{ id: "quick", tool: "lab.echo" }])).state).toBe("succeeded");
  const { id } = await operations().queueOperation({ tool: "lab.echo" });
  expect((await operations().waitOperation({ id })).state).toBe("succeeded");
  for (const id of ids) expect((await operations().cancelOperation({ id })).state).toBe("cancelled");
});

test("a run's steps keep its place in the queue, ahead of what was queued after it", async () => {
  const pass = (id, name) => ({ id, tool: "lab.pass", input: { name } });
  const mark = (line) => ({ file: `${broker.dir}/order`, line });
  const queue = async (tool, input) =>
    (await operations().queueOperation({ tool, inputJson: JSON.stringify(input) })).id;
  const id = await begin(broker, [
    pass("first", "go"),
    { id: "second", tool: "lab.mark", input: mark("turn"), depends_on: "first" },
  ]);
  await expect.poll(() => childrenOf(id)).toMatchObject([{ state: "running" }]);
  const blockers = [await queue("lab.pass", { name: "one" }), await queue("lab.pass", { name: "two" })];
  const later = await queue("lab.mark", mark("turn"));
  await broker.call("lab.open", { name: "go" });
  await expect.poll(() => childrenOf(id)).toHaveLength(2);
  await untilAllHavePlaces(broker);
  await broker.call("lab.open", { name: "one" });
  expect((await operations().waitOperation({ id })).outputJson).toBe('{"times":1}');
  expect((await operations().waitOperation({ id: later })).outputJson).toBe('{"times":2}');
  await broker.call("lab.open", { name: "two" });
  for (const id of blockers) await operations().waitOperation({ id });
});

test("a step with retries is retried when its plugin is away at its turn, and one without fails", async () => {
  const step = (id, keys) => ({ id, tool: "other.context", depends_on: "first", ...keys });
  const id = await begin(broker, [
    { id: "first", tool: "lab.pass", input: { name: "unloaded" } },
    step("once", { continue_on_error: true }),
    step("again", { retries: 10 }),
  ]);
  await broker.admin.unloadPlugin({ name: "other" });
  await broker.call("lab.open", { name: "unloaded" });
  const failed = async () => (await childrenOf(id)).find(({ key }) => key === "again")?.failure?.reason;
  await expect.poll(failed).toBe("TOOL_NOT_FOUND");
  for await (const _ of broker.admin.loadPlugin({ name: "other" }));
  const { outputJson } = await operations().waitOperation({ id });
  expect(JSON.parse(outputJson).workflowState).toEqual({ first: {} });
  const { steps } = await broker.stub(WorkflowService).getWorkflowRun({ id });
  expect(steps.map(({ state }) => state)).toEqual(["succeeded", "failed", "succeeded"]);
});
