import { expect, test } from "vitest";
import { CelValues } from "../../../broker/base/expressions/cel-values.js";
import { parseExact, stringifyExact } from "../../../broker/base/json/exact.js";
import { compileTemplate } from "../../../broker/jobs/workflows/template.js";

const variables = parseExact(`{
  "inputs": {"one": 1, "whole": 2.0, "half": 0.5, "big": 9007199254740993, "price": {"eur": 1.10},
    "list": [1, 2.5], "text": "{{ inputs.one }}", "odd": {"constructor": 1, "__proto__": 2, "a-b": 3}},
  "steps": {"skipped": null, "failed": {"error": "no"}, "each": [{"n": 1}, {"error": "no"}], "fine": {"error": "x"}}
}`);

function render(template) {
  const onFault = (_, message) => expect.unreachable(message);
  const scope = { variables, fallible: new Set(["failed", "each"]), values: new CelValues(), maxBytes: 1000 };
  return stringifyExact(compileTemplate(template, { place: "step", onFault }).render(scope));
}

test.each([
  ["1 == 1.0", "true"],
  ["inputs.one == 1.0 && inputs.whole == 2 && size(inputs.list) == 2.0 && 2.0 in [1, 2]", "true"],
  ["inputs.one + inputs.half + 1", "2.5"],
  ["size(inputs.list) * 1.5", "3"],
  ["(3 + 4) / 2", "3.5"],
  ["8 / 2 / 2 == 2", "true"],
  ["int(7 / 2)", "3"],
  ["inputs.list[2 / 2]", "2.5"],
  ["inputs.one > 0 ? 1 : 2.5", "1"],
  ["inputs.big", "9007199254740993"],
  ["inputs.big + 2", "9007199254740995"],
  ["inputs.price.eur", "1.10"],
  ["[inputs.price]", '[{"eur":1.10}]'],
  ["{'a': {'b': '}}'}}", '{"a":{"b":"}}"}}'],
  ["inputs.odd.constructor + inputs.odd['__proto__'] + inputs.odd['a-b']", "6"],
  ["inputs.?absent.orValue(5)", "5"],
  ["inputs.list.filter(n, n > 1)", "[2.5]"],
  ["steps.skipped.a[0].b", "null"],
  ["steps.skipped.a[inputs.one] == null && !has(steps.skipped.a)", "true"],
  ["[steps.failed.a.b, steps.failed.error]", '[null,"no"]'],
  ["[steps.each[0].n, steps.each[1].n, steps.each[1].error]", '[1,null,"no"]'],
  ["string(timestamp('2026-03-01T08:15:00+01:00'))", '"2026-03-01T07:15:00Z"'],
  ["string(timestamp('2026-03-01T08:15:00.120456+00:00') + duration('10s'))", '"2026-03-01T08:15:10.12Z"'],
  ["int((timestamp(timestamp(86400))))", "86400"],
  ["[duration('1h'), duration('-1.5s'), duration('0s')].map(d, string(d))", '["3600s","-1.5s","0s"]'],
  ["['Alpha'.matches('(?i)^a'), 'Alpha'.matches('^a'), matches('a', 'a')]", "[true,false,true]"],
  [
    String.raw`['é'.matches(r'^\pL$'), 'a'.matches('^[[:alpha:]]$'), 'a'.matches(r'\Aa\z')]`,
    "[true,true,true]",
  ],
  ["['matches', 'b'].filter(matches, (matches).matches('^(?!b)'))", '["matches"]'],
  ["steps.skipped.a == null && 'a'.matches('(?i)A')", "true"],
  ["'a-b-c'.replace('-', '$&')", '"a$&b$&c"'],
  ["[0, 1, 9, -1].map(n, 'a-b-c'.replace('-', '_', n))", '["a-b-c","a_b-c","a_b_c","a_b_c"]'],
  ["['a😀'.replace('', '.'), 'ab'.replace('', '.', 2)]", '[".a.😀.",".a.b"]'],
  ["['😀b'.charAt(1), 'a'.charAt(1), 'a😀'.reverse()]", '["b","","😀a"]'],
  [`'[{"id": 9007199254740993, "constructor": 1}]'.json()[0].id`, "9007199254740993"],
])("{{ %s }} is %s", (expression, json) => {
  expect(render(`{{ ${expression} }}`)).toBe(json);
});

test("inside text, a string goes in as it is, all else as JSON, and nothing is expanded again", () => {
  expect(JSON.parse(render("{{ inputs.text }}|{{inputs.price}}|{{ null }}|{{ '{{' }}"))).toBe(
    '{{ inputs.one }}|{"eur":1.10}|null|{{',
  );
});

test.each([
  ["inputs.prize.eur", 'inputs.prize.eur is missing: inputs has no "prize"; did you mean "price"?'],
  ["inputs.list[2]", "inputs.list is a list of 2"],
  ["inputs.list.length", "inputs.list.length is missing"],
  ["inputs.price.usd + 1", "inputs.price.usd is missing"],
  ["steps.fine.n", "steps.fine.n is missing"],
  ["1 / 0", "JSON cannot hold Infinity"],
  ["'a'.matches('(')", "Invalid regular expression: ("],
  ["inputs.one.matches('a')", "int.matches(string)"],
  ["'a'.charAt(2)", "out of range"],
  ["inputs.text.json()", "not JSON"],
])("{{ %s }} fails", (expression, message) => {
  expect(() => render(`{{ ${expression} }}`)).toThrow(message);
});
