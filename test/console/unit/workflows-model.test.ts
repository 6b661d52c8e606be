import fc from "fast-check";
import { expect, test } from "vitest";
import { READ_WORKFLOW } from "../../../broker/jobs/workflows/definition.js";
import { arrowsOf } from "../../../console/src/screens/workflows/canvas/diagram.js";
import { BOX, layOut } from "../../../console/src/screens/workflows/canvas/layout.js";
import { draftOf, isUnsaved, reduceDraft } from "../../../console/src/screens/workflows/model/draft.js";
import {
  addStep,
  disconnect,
  removeStep,
  renameInput,
  renameStep,
} from "../../../console/src/screens/workflows/model/edits.js";
import { setIn, stepIdsOf } from "../../../console/src/screens/workflows/model/file.js";
import { downstreamOf, linksOf } from "../../../console/src/screens/workflows/model/links.js";
import { outputChoices } from "../../../console/src/screens/workflows/model/outputs.js";
import {
  partOf,
  rangeOfLine,
  rangeOfStep,
  violationsAt,
} from "../../../console/src/screens/workflows/model/problems.js";

const SEEDED = { seed: 20, numRuns: 60 };
const withSteps = (...steps) => ({ name: "sample", steps: steps.map((step) => ({ tool: "x.y", ...step })) });
/** What the daemon says that each step waits for. */
const needsOf = (file) =>
  [...READ_WORKFLOW.run({ fileName: "sample.yaml", yaml: JSON.stringify(file) }).steps.values()].map(
    ({ needs }) => [...needs].sort(),
  );

test("renaming a step follows it into expressions, and leaves words and strings alone", () => {
  const text =
    "steps.a isn't {{ steps.a.x + steps.ab.x + 'steps.a }}' + inputs.steps.a }} {{ {'k': {'l': 1}}.k.l + steps[\"a\"].y }}";
  const file = {
    ...withSteps({ id: "a" }, { id: "b", depends_on: "a", if: "steps.?a.hasValue()", input: { text } }),
    output: "{{steps.a}}",
  };
  const renamed = renameStep(file, 0, "z");
  expect(renamed.output).toBe("{{steps.z}}");
  expect(renamed.steps[1]).toMatchObject({
    depends_on: "z",
    if: "steps.?z.hasValue()",
    input: {
      text: "steps.a isn't {{ steps.z.x + steps.ab.x + 'steps.a }}' + inputs.steps.a }} {{ {'k': {'l': 1}}.k.l + steps.z.y }}",
    },
  });
});

test("the daemon finds the same connections after a renaming, and one fewer after disconnecting", () => {
  const reference = fc.constantFrom(
    "steps.a.x",
    "steps['a'].x",
    'steps["ab"].x',
    "steps.ab.x",
    "'steps.a'",
    "inputs.a",
  );
  const sum = fc.array(reference, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(" + "));
  const step = fc.record(
    {
      if: sum.map((each) => `${each} == ''`),
      for_each: sum.map((each) => `{{ [${each}] }}`),
      input: fc.tuple(sum, sum).map(([a, b]) => ({ list: [`{{ ${a} }} and steps.a {{${b}}}`] })),
      depends_on: fc.subarray(["a", "ab"]),
    },
    { requiredKeys: [], noNullPrototype: true },
  );
  fc.assert(
    fc.property(step, fc.constantFrom("z", "in", "abc"), (last, id) => {
      const file = withSteps({ id: "a" }, { id: "ab" }, { id: "c", ...last });
      const before = needsOf(file)[2];
      expect(needsOf(renameStep(file, 0, id))[2]).toEqual(
        before.map((each) => (each === "a" ? id : each)).sort(),
      );
      expect(needsOf(disconnect(file, "a", 2))[2]).not.toContain("a");
    }),
    SEEDED,
  );
});

test("disconnecting takes out only the expressions that read the other step", () => {
  const input = { whole: "{{ steps.a }}", part: "Got {{ steps.a.x }} and {{ inputs.y }}", empty: "" };
  const file = withSteps(
    { id: "a" },
    { id: "b", depends_on: ["a"], for_each: "{{ steps.a.list }}", concurrency: 2, input },
  );
  expect(disconnect(file, "a", 1).steps[1]).toEqual({
    id: "b",
    tool: "x.y",
    input: { part: "Got  and {{ inputs.y }}", empty: "" },
  });
});

test("a new step gets a free id that the daemon takes, and a removed one is no longer waited for", () => {
  const file = ["mcp.get-page", "web.get-page", "x.3d"].reduce(
    (each, tool) => addStep(each, tool, "a"),
    withSteps({ id: "a" }),
  );
  expect(stepIdsOf(file)).toEqual(["a", "get_page", "get_page_2", "_3d"]);
  expect(needsOf(file)).toEqual([[], ["a"], ["a"], ["a"]]);
  expect(needsOf(removeStep(file, 0))).toEqual([[], [], []]);
});

test("renaming an input reaches the schema, the triggers and the expressions", () => {
  const fileWith = (name, reference) => ({
    input_schema: { properties: { [name]: { type: "string" } }, required: [name] },
    on: [{ schedule: "@daily", input: { [name]: "x" } }],
    ...withSteps({ id: "a", input: { url: `{{ ${reference} }}` } }),
  });
  expect(renameInput(fileWith("url", "inputs.url"), "url", "page-url")).toEqual(
    fileWith("page-url", "inputs['page-url']"),
  );
});

test("links join what the daemon says is read with the file's depends_on", () => {
  const file = withSteps(
    { id: "a" },
    { id: "b", depends_on: ["a", "gone"] },
    { id: "c", depends_on: "b" },
    { id: "d" },
  );
  const links = linksOf(file, [{ id: "c", reads: ["b"] }]);
  expect(links).toEqual([
    { from: 0, to: 1, isRead: false },
    { from: 1, to: 2, isRead: true },
  ]);
  expect([...downstreamOf(links, 0)]).toEqual([0, 1, 2]);
});

test("no two boxes overlap, with a ring or with 1,000 steps", () => {
  const chain = Array.from({ length: 999 }, (_, from) => ({ from, to: from + 1 }));
  for (const [count, links] of [
    [4, [...chain.slice(0, 2), { from: 2, to: 0 }]],
    [1000, chain],
  ]) {
    const boxes = ["start", ...Array.from({ length: count }, (_, index) => String(index)), "output"];
    const arrows = arrowsOf(count, links).map(({ from, to }) => [String(from), String(to)]);
    const { corners } = layOut({ boxes, arrows });
    const overlap = (a, b) =>
      a !== b && !(Math.abs(a.x - b.x) >= BOX.width || Math.abs(a.y - b.y) >= BOX.height);
    expect(corners).toHaveLength(count + 2);
    expect(corners.filter((a) => corners.some((b) => overlap(a, b)))).toEqual([]);
  }
});

test("a step's outputs are offered from its tool's schema, and as lists for a loop", () => {
  const schema = JSON.stringify({
    properties: { "a-b": { $ref: "#/$defs/ring" } },
    $defs: { ring: { properties: { next: { $ref: "#/$defs/ring" } } } },
  });
  const offered = (step) => outputChoices(step, schema).map(({ expression }) => expression);
  expect(offered({ id: "s" })).toEqual(["steps.s", "steps.s['a-b']", "steps.s['a-b'].next"]);
  expect(offered({ id: "s", for_each: [1] })[1]).toBe("steps.s.map(each, each['a-b'])");
});

test("a problem is placed at its part, its field and its line", () => {
  const problems = ["/steps/1/input/url", "/steps/10/input", "/on/0", ""].map((path) => ({
    path,
    message: "wrong",
    line: 1,
  }));
  expect(problems.map(partOf)).toEqual([1, 10, "start", undefined]);
  expect(violationsAt(problems, ["steps", 1])).toEqual([{ path: "/input/url", message: "wrong" }]);
  expect(rangeOfLine("a:\n  b: 1\nc: 2", 2)).toEqual({ from: 5, to: 9 });
});

test("a draft undoes typing in one field as a whole, and gives way to another's text only while it has no changes", () => {
  const start = draftOf({ text: "name: a\r\n", revision: "1" });
  const naming = (name) => ({
    type: "edited",
    field: "/name",
    change: (file) => setIn(file, ["name"], name),
  });
  const typed = [naming("ab"), naming("abc")].reduce(reduceDraft, start);
  const undone = reduceDraft(typed, { type: "undone" });
  expect([isUnsaved(typed), isUnsaved(undone)]).toEqual([true, false]);
  expect(reduceDraft(undone, { type: "redone" }).text).toBe("name: abc\n");

  const seen = { type: "seen", stored: { text: "name: theirs\n", revision: "2" } };
  expect(reduceDraft(typed, seen)).toBe(typed);
  expect(reduceDraft(undone, seen).file).toEqual({ name: "theirs" });

  const broken = reduceDraft(typed, { type: "typed", text: "name: [" });
  expect(broken).toMatchObject({ isReadable: false, file: { name: "abc" } });
  expect(reduceDraft(broken, naming("x"))).toBe(broken);
});

test("steps that run side by side are laid out in the order of the file", () => {
  const steps = ["a", "b", "c"];
  const arrows = steps.flatMap((id) => [["start", id] as const, [id, "end"] as const]);
  const [a, b, c] = layOut({ boxes: ["start", ...steps, "end"], arrows }).corners.slice(1);
  expect([a.x < b.x, b.x < c.x]).toEqual([true, true]);
});

test("a step's range holds its own lines and no others", () => {
  const text = "steps:\n  - id: a\n    tool: x.y\n\n  # Next.\n  - { id: b }\noutput: 1\n";
  const textOf = (range) => range && text.slice(range.from, range.to);
  expect([0, 1, 2].map((index) => textOf(rangeOfStep(text, index)))).toEqual([
    "id: a\n    tool: x.y",
    "{ id: b }",
    undefined,
  ]);
  expect(rangeOfStep("steps: 3", 0)).toBeUndefined();
});
