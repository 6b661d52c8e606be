import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { Menu } from "../../../broker/api/mcp/menu.js";
import { safeName } from "../../../broker/api/mcp/names.js";
import {
  EXPORT_SCHEMA,
  exportInputSchema,
  exportOutputSchema,
} from "../../../broker/api/mcp/schemas/export.js";
import { compileBlocking } from "../../../broker/base/schemas/blocking.js";

test.each([
  ["shelf.add", "shelf__add"],
  ["shelf.books.add", "shelf__books__add"],
  ["a__b.c", "a__b__c_57a76311daa4"],
  [`shelf.${"x".repeat(100)}`, `shelf__${"x".repeat(44)}_fd8fd3caab1e`],
])("the name of %s never changes", (id, name) => {
  expect(safeName(id)).toBe(name);
});

test("no two ids share a name, even one that is spelled like another's", () => {
  const words = (length) =>
    length === 0 ? [""] : words(length - 1).flatMap((word) => [`${word}a`, `${word}_`, `${word}.`]);
  const short = [3, 4, 5, 6, 7].flatMap(words).filter((id) => /^[^.]+\../.test(id));
  const long = short.flatMap((id) => [id + "z".repeat(57), "z".repeat(57) + id]);
  const imitations = [...short, ...long].map((id) => safeName(id).replace("__", "."));
  const ids = new Set([...short, ...long, ...imitations.filter((id) => /^[^.]+\../.test(id))]);
  const names = [...ids].map((id) => safeName(id));
  expect(new Set(names).size).toBe(ids.size);
  expect(names.filter((name) => !/^[\w-]{1,64}$/.test(name) || !name.includes("__"))).toEqual([]);
});

test.each(["safe", "dotted"])(
  "no %s name passes the longest that is asked for, and each can be called",
  (names) => {
    const ids = ["shelf.add", `shelf.${"x".repeat(56)}`, `${"y".repeat(50)}.add`, `${"y".repeat(50)}.get`];
    const tools = ids.map((id, index) => ({ id, alias: index === 3 ? "z".repeat(41) : "", definition: {} }));
    const menu = new Menu({ names, maxNameLength: 40 });
    const listed = tools.map((tool) => menu.nameOf(tool));
    expect(listed.map(({ length }) => length)).toEqual([names === "safe" ? 10 : 9, 40, 40, 40]);
    expect(listed.map((name) => menu.offer(tools).byName.get(name).id)).toEqual(ids);
  },
);

test("an output is listed without the formats that its tool judges itself", () => {
  const properties = { at: { type: "string", format: "date-time" } };
  const json = JSON.stringify({ type: "object", properties, "x-tenon-skip-text-checks": true });
  expect(EXPORT_SCHEMA.run({ json, form: "flat" })).toEqual({ type: "object", properties });
  expect(EXPORT_SCHEMA.run({ json, form: "output" })).toEqual({
    type: "object",
    properties: { at: { type: "string" } },
  });
});

const text = { type: "string" };
const of = (value, more = {}) => ({ type: "object", properties: { value }, ...more });
const NEWEST = { $schema: "https://json-schema.org/draft/2020-12/schema" };

// A schema, a value that it accepts, and one that the exported input schema must still refuse.
test.each([
  ["a tuple", of({ items: [text], additionalItems: false }), ["a"], ["a", "b"]],
  [
    "a pointer into a tuple",
    of({ items: [text, { $ref: "#/properties/value/items/0" }] }),
    ["a", "b"],
    ["a", 1],
  ],
  ["dependencies", of({ dependencies: { a: ["b"], c: { required: ["d"] } } }), { a: 1, b: 1 }, { c: 1 }],
  ["an $id as an anchor", of({ $ref: "#t" }, { definitions: { t: { $id: "#t", ...text } } }), "a", 1],
  [
    "a nested $id",
    of({ $id: "https://example.com/a", items: { $ref: "#/definitions/t" }, definitions: { t: text } }),
    ["a"],
    [1],
  ],
  ["a target under an unknown keyword", of({ $ref: "#/parts/a%20b" }, { parts: { "a b": text } }), "a", 1],
  ["a $ref at the top", { $ref: "#/definitions/top", definitions: { top: of(text) } }, "a", 1],
  ["allOf at the top", { allOf: [of(text), { required: ["value"] }] }, "a", undefined],
  ["a root that refers to itself", { anyOf: [text, of({ $ref: "#" })] }, { value: "a" }, 1],
  ["nullable", of({ ...text, nullable: true }), null, 1],
  ["prefixItems", of({ prefixItems: [text], items: false }, NEWEST), ["a"], [1]],
  ["multipleOf in a choice", of({ oneOf: [{ type: "number", multipleOf: 0.01 }, text] }), 0.07, null],
  ["multipleOf negated", of({ not: { multipleOf: 2 } }), 3, 4],
])("%s is exported in a form that both dialects read", (_, schema, good, bad) => {
  const json = JSON.stringify(schema);
  const checked = compileBlocking(json).check(JSON.stringify({ value: good }), { maxDepth: 9 });
  expect(checked).toBeTypeOf("string");
  const [input, output] = [exportInputSchema(json), exportOutputSchema(json)];
  const accepts = new Ajv2020({ strict: false, multipleOfPrecision: 9 }).compile(input);
  expect([accepts({ value: good }), accepts({ value: bad })]).toEqual([true, false]);
  expect(Object.keys(input).filter((keyword) => /Of$|^\$ref$/.test(keyword))).toEqual([]);
  for (const Engine of [Ajv, Ajv2020]) {
    expect(new Engine({ strict: false, validateSchema: false }).validate(output, { value: good })).toBe(true);
  }
});

test("a choice at the top is told in the description", () => {
  const choice = (kind, size) => ({ properties: { kind: { const: kind } }, required: ["kind", size] });
  expect(
    exportInputSchema(JSON.stringify({ oneOf: [choice("circle", "radius"), choice("square", "side")] })),
  ).toEqual({
    type: "object",
    properties: { kind: { anyOf: [{ const: "circle" }, { const: "square" }] } },
    required: ["kind"],
    description:
      'Give exactly one of these sets of properties: (kind = "circle", radius) or (kind = "square", side).',
  });
});

test("what draft 7 passes over and 2020-12 refuses leaves a plain object", () => {
  const json = JSON.stringify(of({ ...text, deprecated: "since May" }));
  expect(exportInputSchema(json)).toEqual({ type: "object", properties: {} });
});
