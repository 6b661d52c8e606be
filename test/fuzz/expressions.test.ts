import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runs } from "../api/faults/arbitraries.js";
import { LAB, run } from "../jobs/workflows/support.js";
import { TestBroker } from "../support/broker.js";
import { damaged, expectClearRefusal } from "./mutations.js";

const INPUTS = { n: 3, half: 0.5, text: "{{ inputs.n }}", list: [1, 2.5], map: { "}}": 7 } };

// Each generated expression comes with its value, as JavaScript works it out.
const known = (...pairs) => fc.constantFrom(...pairs.map(([source, value]) => ({ source, value })));
const made = (parts, source, value) =>
  fc.tuple(...parts).map((list) => ({
    source: source(...list.map((part) => part.source)),
    value: value(...list.map((part) => part.value)),
  }));
const literal = fc
  .tuple(fc.string({ unit: fc.constantFrom(..."{}'\"\\/ aé😀"), maxLength: 5 }), fc.constantFrom("'", '"'))
  .map(([value, quote]) => ({
    source: quote + value.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote,
    value,
  }));

const { any } = fc.letrec((tie) => {
  const [number, text, truth, list] = ["number", "text", "truth", "list"].map(tie);
  const oneOf = (...choices) => fc.oneof({ maxDepth: 2 }, ...choices);
  const infix = (operand, operator, value) =>
    made([operand, operand], (a, b) => `(${a} ${operator} ${b})`, value);
  const chosen = (of) =>
    made(
      [truth, of, of],
      (c, a, b) => `(${c} ? dyn(${a}) : dyn(${b}))`,
      (c, a, b) => (c ? a : b),
    );
  return {
    number: oneOf(
      known(["2", 2], ["1.5", 1.5], ["inputs.n", 3], ["inputs.half", 0.5], ["inputs.map['}}']", 7]),
      infix(number, "+", (a, b) => a + b),
      infix(number, "-", (a, b) => a - b),
      infix(number, "*", (a, b) => a * b),
      made(
        [number],
        (a) => `(${a} / 4)`,
        (a) => a / 4,
      ),
      made(
        [list],
        (a) => `size(${a})`,
        (a) => a.length,
      ),
      chosen(number),
    ),
    text: oneOf(
      literal,
      known(["inputs.text", INPUTS.text]),
      infix(text, "+", (a, b) => a + b),
      chosen(text),
    ),
    truth: oneOf(
      known(
        ["true", true],
        ["has(inputs.n)", true],
        ["has(inputs.absent)", false],
        ["(steps.a.x == null)", true],
      ),
      infix(number, "<", (a, b) => a < b),
      infix(number, "==", (a, b) => a === b),
      infix(truth, "&&", (a, b) => a && b),
      made(
        [text, text],
        (a, b) => `${a}.contains(${b})`,
        (a, b) => a.includes(b),
      ),
    ),
    list: oneOf(
      known(["inputs.list", INPUTS.list]),
      made(
        [number, number],
        (a, b) => `[${a}, ${b}]`,
        (a, b) => [a, b],
      ),
      made(
        [list, number],
        (a, b) => `${a}.map(x, x + ${b})`,
        (a, b) => a.map((x) => x + b),
      ),
      made(
        [list, number],
        (a, b) => `${a}.filter(x, x > ${b})`,
        (a, b) => a.filter((x) => x > b),
      ),
    ),
    any: oneOf(
      number,
      text,
      truth,
      list,
      made(
        [tie("any")],
        (a) => `{'k': {'}}': ${a}}}`,
        (a) => ({ k: { "}}": a } }),
      ),
    ),
  };
});

const plain = fc.string({ unit: fc.constantFrom(..."}'\"\\ a\n"), maxLength: 3 });
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const template = fc.oneof(
  any.map(({ source, value }) => ({ source: `{{${source}}}`, value })),
  fc.array(fc.tuple(any, plain), { minLength: 1, maxLength: 3 }).map((parts) => ({
    source: `{ ${parts.map(([{ source }, after]) => `{{ ${source} }}${after}`).join("")}`,
    value: `{ ${parts.map(([{ value }, after]) => asText(value) + after).join("")}`,
  })),
);

const broker = new TestBroker({ files: LAB });
beforeAll(() => broker.start());
afterAll(() => broker.close());

function render(templates: string[]) {
  const workflow = {
    name: "w",
    steps: [{ id: "a", tool: "lab.echo", if: false }],
    output: { all: templates },
  };
  return run(broker, JSON.stringify(workflow), JSON.stringify(INPUTS));
}

test("random placeholders and expressions give what JavaScript does", async () => {
  const property = fc.asyncProperty(fc.array(template, { minLength: 8, maxLength: 8 }), async (templates) => {
    const { failure, output } = await render(templates.map(({ source }) => source));
    expect(failure?.message).toBeUndefined();
    expect(JSON.stringify(output.all)).toBe(JSON.stringify(templates.map(({ value }) => value)));
  });
  await fc.assert(property, runs(15));
});

test("a damaged or ill-typed expression gives a result or a clear error", async () => {
  const odd = fc.constantFrom(
    ..."null 0 -1 1u 1e308 9223372036854775807 b'a' [] {} inputs steps steps.a inputs.?absent type(1)".split(
      " ",
    ),
    ...["duration('1s')", "timestamp('2026-01-01T00:00:00Z')", "'('", "'__proto__'", "0.0/0.0"],
  );
  const operand = fc.oneof(
    odd,
    odd.map((it) => `dyn(${it})`),
    any.map(({ source }) => source),
  );
  const form = fc.constantFrom(
    ..."+ - * / % < == in ||".split(" ").map((operator) => (a, b) => `${a} ${operator} ${b}`),
    ..."int uint double string bytes size has timestamp duration"
      .split(" ")
      .map((name) => (a) => `${name}(${a})`),
    ..."matches split join orValue substring".split(" ").map((name) => (a, b) => `(${a}).${name}(${b})`),
    ...[(a, b) => `(${a})[${b}]`, (a, b) => `{${a}: ${b}}`, (a, b) => `(${a}).map(x, ${b})`, (a) => a],
  );
  const illTyped = fc.tuple(form, operand, operand).map(([write, a, b]) => `{{ ${write(a, b)} }}`);
  const sources = fc.oneof(illTyped, damaged(template.map(({ source }) => source)).map(String));
  const property = fc.asyncProperty(sources, async (source) => {
    const { failure, output } = await render([source]).catch((failure) => ({ failure }));
    if (failure) expectClearRefusal(failure);
    else expect(output.all).toHaveLength(1);
  });
  await fc.assert(property, runs(60));
});
