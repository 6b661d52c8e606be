import { expect, test } from "vitest";
import { READ_WORKFLOW } from "../../../broker/jobs/workflows/definition.js";
import { RENDER_INPUT } from "../../../broker/jobs/workflows/rendering.js";
import { RunValues } from "../../../broker/jobs/workflows/run-values.js";
import { DOUBLING_SCHEMA, manyKeys } from "../../support/costly.js";
import { echoing, lab, sharedBroker } from "../../support/lab.js";
import { openWorkers } from "../../support/memory.js";
import { run, source } from "./support.js";

const broker = sharedBroker({
  files: lab("lab", echoing({ typed: { input: { properties: { n: { type: "number" } } } } })),
  limits: { max_worker_heap_bytes: 128 * 2 ** 20 },
});
const echo = (input, more = {}) => [{ id: "a", tool: "lab.echo", input, ...more }];
const templateOf = (expression) =>
  READ_WORKFLOW.run(source(echo({ v: `{{ ${expression} }}` }))).steps.get("a").input;
/** Binds `a` to the seed, doubles it so many times, and then gives the result. */
const doubled = (seed, double, times, result = "a") =>
  `cel.bind(a, ${seed}, ${`cel.bind(a, ${double}, `.repeat(times)}${result}${")".repeat(times + 1)}`;
const ROWS = Array.from({ length: 5000 }, (_, id) => ({ id, name: `row ${id}` }));

test.each([
  ["inputs.list.map(n, n * 2).filter(n, n > 2) + [size(inputs.text.split('a'))]", true],
  ["inputs.list.all(a, inputs.list.all(b, inputs.list.all(c, true)))", false],
  ["inputs.list.exists(a, inputs.list.exists(b, inputs.list.exists(c, inputs.missing)))", false],
  ["inputs.text.matches('a')", false],
  ["size(inputs.text.replace('b', 'c'))", true],
  ["size(inputs.text.replace('b', inputs.text))", false],
  ["size(inputs.list.map(n, inputs.text.reverse()))", false],
  ["'1'.json()", false],
  ["size(inputs.list.map(n, inputs.text).join(inputs.text + inputs.text))", false],
  [doubled("'ab'", "a + a", 25, "size(a)"), false],
  [doubled("[1]", "[a, a]", 30), false],
  [`${doubled("[1]", "[a, a]", 30)} == ${doubled("[1]", "[a, a]", 30)}`, false],
])("%s is evaluated on the event loop: %s", (expression, isInline) => {
  const json = JSON.stringify({ list: ROWS.slice(0, 100).map(({ id }) => id), text: "b".repeat(10_000) });
  const rendering = {
    template: templateOf(expression),
    inputs: { id: "i", json },
    steps: new Map(),
    fallible: new Set(),
    maxBytes: 2 ** 24,
  };
  expect(openWorkers().inline(RENDER_INPUT.run, rendering, "a")).toBeTypeOf(isInline ? "string" : "symbol");
});

test.each([
  ["inputs.rows.map(r, {'row': r, 'all': inputs.rows})", "PAYLOAD_TOO_LARGE", "limits.max_payload_bytes"],
  [`'${"a".repeat(50)}!'.matches('^(a+)+$')`, "EXPRESSION_FAILED", "limits.worker_timeout"],
  [doubled("'ab'", "a + a", 27, "a.contains('c')"), "EXPRESSION_FAILED", "limits.max_worker_heap_bytes"],
  [
    doubled("'ab'", "a + a", 15, "inputs.rows.map(r, a).join().contains('c')"),
    "EXPRESSION_FAILED",
    "limits.max_worker_heap_bytes",
  ],
  [
    doubled("'ab'", "a + a", 14, "a.replace('a', a).contains('c')"),
    "EXPRESSION_FAILED",
    "limits.max_worker_heap_bytes",
  ],
])("a step with %s fails, and names the limit", async (expression, reason, limit) => {
  const { failure } = await run(broker, echo({ v: `{{ ${expression} }}` }), JSON.stringify({ rows: ROWS }));
  expect(failure).toMatchObject({ reason, message: expect.stringContaining(limit) });
});

test("an input_schema that takes for ever to check refuses the run", async () => {
  const refused = run(broker, { input_schema: DOUBLING_SCHEMA, steps: echo({}) });
  await expect(refused).rejects.toThrow("limits.worker_timeout");
});

test("a long file has its faults placed, and large values pass through a run with their numbers exact", async () => {
  const description = "long ".repeat(5000);
  const bad = `name: w\ndescription: ${description}\nsteps:\n  - id: a\n    tool: lab.typed\n    input: { n: x }\n`;
  await expect(run(broker, bad)).rejects.toThrow("w.yaml:6: bad input for lab.typed: /n: must be number");
  const steps = [
    ...echo("{{ inputs }}"),
    {
      id: "b",
      tool: "lab.echo",
      if: "size(steps.a.table) > 1",
      for_each: ["k1", "k29999"],
      input: { v: "{{ steps.a.table[item] }}", exact: "{{ inputs.exact }}" },
    },
  ];
  const { outputJson } = await run(
    broker,
    { description, steps, output: { b: "{{ steps.b.map(each, each.v) }}", exact: "{{ inputs.exact }}" } },
    `{"table": ${JSON.stringify(manyKeys())}, "exact": 1.10}`,
  );
  expect(outputJson).toBe('{"b":[1,29999],"exact":1.10}');
});

test("a loop does not send a large value with each item", async () => {
  const runTask = openWorkers().for("a");
  let timesSent = 0;
  const counting = (task, rendering) => {
    if (rendering.inputs.json) timesSent++;
    return runTask(task, rendering);
  };
  const values = new RunValues(JSON.stringify(manyKeys()), counting, 1000);
  const template = { json: '"{{ inputs[item] }}"', readsInputs: true, steps: [] };
  for (let index = 0; index < 200; index++) {
    expect(await values.render(RENDER_INPUT, template, { loop: { itemJson: `"k${index}"`, index } })).toBe(
      `${index}`,
    );
  }
  // A thread lets go of the value whenever it collects its garbage.
  expect(timesSent).toBeLessThan(10);
});
