import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { StackService } from "#gen/stacks";
import { WorkflowService } from "#gen/workflows";
import { TestBroker } from "../../support/broker.js";
import { begin, LAB, run, source } from "./support.js";

const broker = new TestBroker({
  files: LAB,
  config: {
    plugins: {
      lab: { permissions: ["tools.call:lab.echo", "tools.call:lab.relay", "tools.call:workflow.*"] },
    },
    limits: { max_call_depth: 6, max_running_operations: 4 },
  },
});
beforeAll(async () => {
  await broker.start();
});
afterAll(() => broker.close());

const workflows = () => broker.stub(WorkflowService);
const step = (id, tool, input = {}, keys = {}) => ({
  id,
  tool: tool.includes(".") ? tool : `lab.${tool}`,
  input,
  ...keys,
});
const add = (name, steps, keys = {}) => workflows().addWorkflow({ source: source({ name, steps, ...keys }) });
const callsOf = async ({ id }) => (await workflows().listWorkflowCalls({ runId: id })).calls.reverse();

describe("each key", () => {
  test("name, description and input_schema make the tool", async () => {
    const input_schema = { type: "object", properties: { n: { type: "integer", default: 4 } } };
    await add("double", [step("a", "echo", { n: "{{ inputs.n * 2 }}" })], {
      description: "Twice",
      input_schema,
    });
    const { tools } = await broker.tools.listTools({ category: "workflow" });
    expect(tools).toMatchObject([{ id: "workflow.double", definition: { description: "Twice" } }]);
    expect(await broker.call("workflow.double")).toEqual({ n: 8 });
    await expect(broker.call("workflow.double", { n: "x" })).rejects.toMatchObject({
      reason: "INVALID_INPUT",
    });
    await workflows().removeWorkflow({ name: "double" });
    await expect(broker.call("workflow.double")).rejects.toMatchObject({ reason: "TOOL_NOT_FOUND" });
  });

  test("output replaces the last step's, and numbers stay exact", async () => {
    const steps = [step("a", "echo", "{{ inputs }}"), step("b", "echo", { from: "{{ steps.a.n }}" })];
    const input = '{"n":9007199254740993.10}';
    expect((await run(broker, steps, input)).outputJson).toBe('{"from":9007199254740993.10}');
    expect((await run(broker, { steps, output: { a: "{{ steps.a }}" } }, input)).outputJson).toBe(
      `{"a":${input}}`,
    );
  });

  test("a step starts when its own dependencies end, and depends_on adds to them", async () => {
    const { output } = await run(broker, [
      step("slow", "pass", { name: "door" }),
      step("first", "echo"),
      step("opener", "open", { name: "door" }, { depends_on: ["first"] }),
      step("last", "context", {}, { depends_on: "slow" }),
    ]);
    expect(output.workflowState).toEqual({ slow: {} });
  });

  test("workflow_state holds the outputs of direct and indirect dependencies only", async () => {
    const { output } = await run(broker, [
      step("a", "echo", { n: 1 }),
      step("other", "echo"),
      step("b", "echo", { n: "{{ steps.a.n + 1 }}" }),
      step("c", "context", {}, { depends_on: ["b"] }),
    ]);
    expect(output.workflowState).toEqual({ a: { n: 1 }, b: { n: 2 } });
  });

  test("if skips a step, and a path into it is null", async () => {
    const steps = [
      step("a", "echo", { n: 1 }, { if: "inputs.go" }),
      step("b", "echo", { n: "{{ steps.a.n }}" }),
    ];
    expect(await run(broker, steps, '{"go":true}')).toMatchObject({ output: { n: 1 } });
    expect(await run(broker, steps, '{"go":false}')).toMatchObject({
      output: { n: null },
      states: { a: "skipped" },
    });
    expect((await run(broker, steps, '{"go":1}')).failure.message).toContain("true or false, not number");
  });

  test("for_each gives a list in order, and concurrency bounds it", async () => {
    const crowd = async (keys, input = {}) =>
      (
        await run(broker, [
          step("a", "crowd", { ms: "{{ item + index }}", ...input }, { for_each: [200, 0, 0], ...keys }),
        ])
      ).output.result;
    const together = await crowd({}, { meetAt: "crowd" });
    expect(together.map(({ ms }) => ms)).toEqual([200, 1, 2]);
    expect(together.some(({ others }) => others > 0)).toBe(true);
    expect((await crowd({ concurrency: 1 })).map(({ others }) => others)).toEqual([0, 0, 0]);
    expect(await crowd({ for_each: [] })).toEqual([]);
  });

  test("retries tries again, but not bad input", async () => {
    const flaky = (input, retries) =>
      run(broker, [step("a", "flaky", { failures: 1, ...input }, { retries })]);
    expect((await flaky({ name: "r0" }, 0)).state).toBe("failed");
    expect(await callsOf(await flaky({ name: "r1" }, 1))).toMatchObject([
      { key: "a", attempts: 2, outputJson: '{"attempts":2}' },
    ]);
    expect(await callsOf(await flaky({ name: "r2", bad: true }, 3))).toMatchObject([
      { state: "failed", attempts: 1 },
    ]);
  });

  test("timeout ends a call", async () => {
    const { failure } = await run(broker, [step("a", "hang", { name: "t" }, { timeout: "50ms" })]);
    expect(failure.reason).toBe("DEADLINE_EXCEEDED");
  });

  test("thinking_mode and the run's stack reach the tool", async () => {
    await broker.stub(StackService).createStack({ id: "side" });
    const { output } = await run(broker, [step("a", "context", {}, { thinking_mode: "low" })], "", {
      stackId: "side",
    });
    expect(output).toMatchObject({ thinkingMode: "low", stackId: "side" });
  });

  test("a failure blocks its dependents, unless continue_on_error", async () => {
    const steps = (keys) => [
      step("a", "flaky", { name: "luck" }, keys),
      step("free", "echo"),
      step("b", "echo", { why: "{{ steps.a.error }}", n: "{{ steps.a.attempts }}" }),
    ];
    expect(await run(broker, steps({}))).toMatchObject({
      failure: { message: "Step a (lab.flaky) failed: no luck" },
      states: { a: "failed", free: "succeeded", b: "blocked" },
    });
    expect((await run(broker, steps({ continue_on_error: true }))).output).toEqual({
      why: "no luck",
      n: null,
    });
  });

  test("a failed item stops the rest, or with continue_on_error is an error in its place", async () => {
    const each = (keys) =>
      run(broker, [
        step("a", "typed", { count: "{{ item }}" }, { for_each: [1, "x", 3], concurrency: 1, ...keys }),
      ]);
    const stopped = await each({});
    expect(stopped.failure.message).toContain("item 1: Bad input for lab.typed");
    expect(await callsOf(stopped)).toMatchObject([{ key: "a[0]" }]);
    expect((await each({ continue_on_error: true })).output.result).toEqual([
      { count: 1 },
      { error: expect.stringContaining("/count") },
      { count: 3 },
    ]);
  });
});

describe("check", () => {
  const check = (lines) =>
    workflows().checkWorkflow({
      source: source(`name: w\nsteps:\n  - id: a\n    ${lines.join("\n    ")}\n`),
    });

  test.each([
    [["tool: lab.ecoh"], /w.yaml:4: there is no tool "lab.ecoh".*did you mean "lab.echo"/],
    [["tool: lab.echo", "retrys: 1"], /w.yaml:5: .*did you mean "retries"/],
    [["tool: lab.echo", "depends_on: [b]"], /:5: there is no step "b"/],
    [["tool: lab.echo", "if: steps.a.ok"], /:3: these steps wait for each other: a -> a/],
    [["tool: lab.echo", "if: 1 +"], /:5: 1 \+: /],
    [["tool: lab.echo", "input:", "  x: '{{ item }}'"], /:6: .*only the input of a for_each/],
    [["tool: lab.echo", "input:", "  x: '{{ steps }}'"], /:6: .*name one step/],
    [["tool: lab.echo", "input:", "  x: '{{ inputs.x'"], /:6: a {{ has no }}/],
    [["tool: lab.echo", "input:", "  x: {{ inputs.x }}"], /:6: .*quote a value/],
    [["tool: lab.echo", "concurrency: 2"], /for_each/],
    [["tool: lab.echo\n  - id: a", "tool: lab.echo"], /:5: two steps have the id "a"/],
    [
      ["tool: lab.typed", "input:", "  label: '{{ 1 }}'", "  count: many"],
      /^w.yaml:7: [^\n]*must be integer[^\n]*$/,
    ],
    [["tool: lab.typed", "input:", "  cont: '{{ 1 }}'"], /"count" is missing\n.*:6: .*"cont" is not allowed/],
  ])("%j", (lines, message) => expect(check(lines)).rejects.toThrow(message));

  test("a placeholder may stand for any type", async () => {
    const { stepIds } = await check(["tool: lab.typed", "input: { count: '{{ 1 }}', label: '{{ 1 }}' }"]);
    expect(stepIds).toEqual(["a"]);
  });

  test("a Markdown fence is named as the fault", async () => {
    const fenced = source("```yaml\nname: w\n```\n");
    await expect(workflows().checkWorkflow({ source: fenced })).rejects.toThrow("Markdown fence");
  });

  test("a BOM and CRLF change nothing", async () => {
    const yaml =
      "name: w\nsteps:\n  - id: a\n    tool: lab.echo\n    input:\n      t: |\n        x\n        y\n";
    expect((await run(broker, `\ufeff${yaml.replaceAll("\n", "\r\n")}`)).output).toEqual({ t: "x\ny\n" });
  });
});

describe("as a tool", () => {
  test("nested runs outnumber the slots, and a retry gets a new run", async () => {
    await add("inner", [step("a", "flaky", { name: "{{ inputs.name }}", failures: 1 })]);
    const keys = { for_each: [..."abcdefgh"], retries: 1 };
    const { output } = await run(broker, [step("each", "workflow.inner", { name: "{{ item }}" }, keys)]);
    expect(output.result).toEqual(Array(8).fill({ attempts: 2 }));
  });

  test.each([
    ["self", step("a", "workflow.self")],
    ["around", step("a", "relay", { tool: "workflow.around" })],
  ])("recursion is bounded: %s", async (name, only) => {
    await add(name, [only]);
    await expect(broker.call(`workflow.${name}`)).rejects.toThrow("limits.max_call_depth");
  });

  test("steps have the caller's rights", async () => {
    await add("allowed", [step("a", "echo", { ok: true })]);
    await add("forbidden", [step("a", "context")]);
    expect(await broker.call("lab.relay", { tool: "workflow.allowed" })).toEqual({ ok: true });
    await expect(broker.call("lab.relay", { tool: "workflow.forbidden" })).rejects.toThrow(
      "plugin:lab lacks the permission tools.call:lab.context",
    );
  });

  test("cancelling the call cancels the run", async () => {
    await add("stuck", [step("a", "hang", { name: "call" })]);
    const leave = new AbortController();
    const call = broker.tools.callTool({ tool: "workflow.stuck" }, { signal: leave.signal }).catch(() => {});
    await broker.call("lab.pass", { name: "call began" });
    leave.abort();
    await Promise.all([call, broker.call("lab.pass", { name: "call stopped" })]);
    expect((await workflows().listWorkflowRuns({ name: "stuck" })).runs).toMatchObject([
      { state: "cancelled" },
    ]);
  });
});

test("a run outlives its stream, and cancel ends it and its steps", async () => {
  const id = await begin(
    broker,
    [step("a", "hang", { name: "c" }), step("b", "echo", {}, { depends_on: "a" })],
    '{"n":1}',
  );
  await broker.call("lab.pass", { name: "c began" });
  expect((await workflows().getWorkflowRun({ id })).steps).toMatchObject([
    { state: "running" },
    { state: "waiting" },
  ]);
  expect(await workflows().cancelWorkflowRun({ id })).toMatchObject({
    operation: { state: "cancelled", inputJson: '{"n":1}' },
    steps: [{ state: "cancelled" }, { state: "cancelled" }],
  });
  await broker.call("lab.pass", { name: "c stopped" });
});

test("the command prints only the output on stdout, and finds the run again", async () => {
  const input_schema = { properties: { zip: { type: "string" }, n: { type: "integer" } } };
  broker.write({
    "cli.yaml": source({ name: "cli", input_schema, steps: [step("a", "echo", "{{ inputs }}")] }).yaml,
  });
  const ran = await broker.cli(["workflow", "run", "cli.yaml", "zip=01234", "n=3"], {
    cwd: broker.home.root,
  });
  expect(ran).toMatchObject({ code: 0, stdout: '{"zip":"01234","n":3}\n' });
  expect(ran.stderr).toContain("✓ a  lab.echo  succeeded");
  const [{ id }] = JSON.parse((await broker.cli(["workflow", "runs", "cli", "--json"])).stdout);
  expect((await broker.cli(["workflow", "show", id])).stdout).toMatch(/\na +lab.echo +succeeded/);
});

test("a workflow that is called as a tool reports each step's progress once", async () => {
  await add("once", [{ id: "a", tool: "lab.echo" }]);
  const { code, stderr } = await broker.cli(["call", "workflow.once"]);
  expect(code).toBe(0);
  expect(stderr.split("\n").filter((line) => line === "[1/1] a succeeded")).toHaveLength(1);
});
