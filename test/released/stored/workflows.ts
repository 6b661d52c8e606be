import { expect } from "vitest";
import { stringify } from "yaml";
import { MemoryService } from "#gen/memory";
import { TokenService } from "#gen/tokens";
import { WorkflowService } from "#gen/workflows";
import type { ChannelOptions } from "#sdk/wire/channel";
import type { Home } from "../home.js";
import { BUSY, kind, some } from "./kind.js";
import { ended } from "./operations.js";

const source = (workflow: object) => ({ yaml: stringify(workflow), fileName: "workflow.yaml" });

/** Starts an added workflow, or one that is given whole, and gives the id of its run. */
async function begin(home: Home, workflow: string | object, input: object, caller?: ChannelOptions) {
  const events = home.stub(WorkflowService, caller).runWorkflow({
    workflow:
      typeof workflow === "string"
        ? { case: "name", value: workflow }
        : { case: "source", value: source(workflow) },
    inputJson: JSON.stringify(input),
    stackId: BUSY,
  });
  for await (const { event } of events) if (event.case === "started") return event.value.id;
  throw new Error("The daemon did not say that the run had started.");
}

/** Its steps end in each way that a step can without being cancelled. */
const SURVEY = {
  name: "survey",
  description: "Ends in every way",
  input_schema: { type: "object", properties: { fail: { type: "boolean", default: false } } },
  steps: [
    { id: "each", tool: "probe.echo", for_each: [1, 2], input: { n: "{{ item }}" } },
    { id: "forgiven", tool: "probe.fail", continue_on_error: true },
    { id: "fatal", tool: "probe.fail", if: "inputs.fail" },
    { id: "last", tool: "probe.echo", depends_on: ["fatal"], input: { each: "{{ steps.each }}" } },
  ],
};

export const workflows = kind({
  name: "workflows and their ended runs",
  since: "0.1.0",
  async fill({ home }) {
    const service = home.stub(WorkflowService);
    await service.addWorkflow({ source: source(SURVEY) });
    const waiting = {
      name: "waiting",
      steps: [{ id: "wait", tool: "probe.hold", input: { label: "cancelled" } }],
    };
    const ids = {
      succeeded: await begin(home, "survey", {}),
      failed: await begin(home, "survey", { fail: true }),
      cancelled: await begin(home, waiting, {}),
    };
    await home.call("probe.began", { label: "cancelled" });
    await service.cancelWorkflowRun({ id: ids.cancelled });
    for (const [state, id] of Object.entries(ids)) expect(await ended(home, id)).toMatchObject({ state });
    return Object.values(ids);
  },
  async read({ home }, ids) {
    const service = home.stub(WorkflowService);
    const withCalls = async (id: string) => ({
      run: await service.getWorkflowRun({ id }),
      calls: some((await service.listWorkflowCalls({ runId: id })).calls),
    });
    return {
      added: some((await service.listWorkflows({})).workflows.filter(({ name }) => name === "survey")),
      listed: some((await service.listWorkflowRuns({ name: "survey" })).runs),
      runs: await Promise.all(ids.map(withCalls)),
    };
  },
  tests: {
    async "an added workflow is still a tool"({ home }) {
      expect(await home.call("workflow.survey")).toEqual({ each: [{ n: 1 }, { n: 2 }] });
    },
  },
});

const mark = (id: string, label: string, keys = {}) => ({
  id,
  tool: "probe.mark",
  input: { label },
  ...keys,
});

/** It stops at its second step when `n` is 2. */
const INNER = {
  name: "inner",
  steps: [
    mark("enter", "{{ inputs.who }} enter {{ inputs.n }}"),
    {
      id: "hold",
      tool: "probe.hold_idempotent",
      depends_on: ["enter"],
      input: { label: "{{ inputs.who }} hold {{ inputs.n }}", pass: "{{ inputs.n != 2 }}" },
    },
  ],
};

/** It is left with one step done, one item of three done, and the second item halfway through its nested run. */
const OUTER = {
  name: "outer",
  steps: [
    mark("before", "{{ inputs.who }} before"),
    {
      id: "each",
      tool: "workflow.inner",
      depends_on: ["before"],
      for_each: [1, 2, 3],
      concurrency: 1,
      input: { who: "{{ inputs.who }}", n: "{{ item }}" },
    },
    mark("after", "{{ inputs.who }} after", { depends_on: ["each"] }),
    { id: "peek", tool: "probe.peek", depends_on: ["each"] },
    {
      id: "write",
      tool: "memory.remember",
      depends_on: ["each"],
      input: { content: "{{ steps.before.label }}", tags: ["{{ inputs.who }}"] },
    },
    {
      id: "node",
      tool: "graph.create_node",
      depends_on: ["each"],
      input: { label: "{{ inputs.who }}" },
      continue_on_error: true,
    },
  ],
  output: Object.fromEntries(
    ["before", "each", "after", "peek", "node"].map((id) => [id, `{{ steps.${id} }}`]),
  ),
};

/** Checks what holds for a run of OUTER whoever began it, and gives its output. */
async function finished(home: Home, id: string, who: string, caller: string) {
  const { state, failure, output } = await ended(home, id);
  expect({ state, failure }).toEqual({ state: "succeeded" });
  const item = (n: number, calls: number) => ({
    calls,
    caller,
    state: { enter: { label: `${who} enter ${n}` } },
  });
  expect(output).toMatchObject({
    before: { calls: 1 },
    each: [item(1, 1), item(2, 2), item(3, 1)],
    after: { caller, stackId: BUSY },
  });
  const labels = (await home.call("probe.journal")).labels as string[];
  const calls = ["before", "enter 1", "hold 1", "enter 2", "hold 2", "hold 2", "enter 3", "hold 3", "after"];
  expect(labels.filter((label) => label.startsWith(`${who} `))).toEqual(
    calls.map((call) => `${who} ${call}`),
  );
  const { memories } = await home.stub(MemoryService).listMemories({ stackId: BUSY, tag: who });
  expect(memories).toMatchObject([
    { source: caller, record: { kind: { value: { content: `${who} before` } } } },
  ]);
  return output;
}

export const unfinishedRuns = kind({
  name: "workflow runs that were left half done",
  since: "0.1.0",
  async fill({ home }) {
    for (const each of [INNER, OUTER]) await home.stub(WorkflowService).addWorkflow({ source: source(each) });
    const limits = { name: "runner", stackIds: [BUSY], permissions: ["tools.call", "memory.write"] };
    const { value: token } = await home.stub(TokenService).createToken(limits);
    const pay = { id: "pay", tool: "probe.hold", input: { label: "pay" } };
    const unsafe = { name: "unsafe", steps: [pay, mark("thank", "thank", { depends_on: ["pay"] })] };
    const ids = {
      operators: await begin(home, "outer", { who: "operator" }),
      tokens: await begin(home, OUTER, { who: "token" }, { token }),
      unsafe: await begin(home, unsafe, {}),
    };
    for (const label of ["operator hold 2", "token hold 2", "pay"]) await home.call("probe.began", { label });
    return ids;
  },
  tests: {
    async "the operator's finishes, and no finished call is made again"({ home }, { operators }) {
      const { peek, node } = await finished(home, operators, "operator", "operator");
      expect(peek).toEqual({ completed: 1 });
      expect(node).not.toHaveProperty("error");
    },
    async "a token's finishes in the same way, within its stacks and permissions"({ home }, { tokens }) {
      const { peek, node } = await finished(home, tokens, "token", "client:runner");
      expect(peek).toEqual({ refused: "STACK_FORBIDDEN" });
      expect(node).toEqual({ error: expect.stringContaining("graph.write") });
    },
    async "a step that may not be repeated fails its run"({ home }, { unsafe }) {
      expect(await ended(home, unsafe)).toMatchObject({ failure: { reason: "INTERRUPTED" } });
      const { steps } = await home.stub(WorkflowService).getWorkflowRun({ id: unsafe });
      expect(steps.map(({ state }) => state)).toEqual(["failed", "blocked"]);
    },
  },
});
