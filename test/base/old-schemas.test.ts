import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, it } from "vitest";
import { wrapSchema } from "#sdk/plugin/schema";
import { DESCRIBE_API } from "../../dist/broker/api/http/openapi.js";
import { exportInputSchema, exportOutputSchema } from "../../dist/broker/api/mcp/schemas/export.js";
import { Checker } from "../../dist/broker/base/schemas/checker.js";
import { withoutOldForms } from "../../dist/broker/base/schemas/old-forms.js";
import { mapSchema } from "../../dist/broker/base/typed/mapping.js";
import { exampleCall } from "../../dist/broker/cli/client/example.js";
import { declarationsOf } from "../../dist/broker/cli/client/print-types.js";

const D4 = { $schema: "http://json-schema.org/draft-04/schema#" };
const D6 = { $schema: "http://json-schema.org/draft-06/schema#" };
const D2020 = { $schema: "https://json-schema.org/draft/2020-12/schema" };
const text = { type: "string" };
const positive = { minimum: 0, exclusiveMinimum: true };
const of = (v, more = {}) => JSON.stringify({ type: "object", properties: { v }, ...more });

function checkerOf(schemaJson) {
  const checker = new Checker(schemaJson);
  checker.validateSchema();
  return (json) => checker.check(json, { maxDepth: 32, fillDefaults: true });
}

// The schema of the property `v`, the rest of the root, the values that fit and those that do not.
describe.each([
  ["an exclusive minimum", positive, D4, [0.1], [0]],
  ["a label with https and no #", positive, { $schema: "https://json-schema.org/draft-04/schema" }, [1], [0]],
  ["an inclusive maximum", { maximum: 3, exclusiveMaximum: false }, D4, [3], [4]],
  ["a flag with no bound", { type: "number", exclusiveMaximum: true }, D4, [5], ["a"]],
  ["draft 6's bound", { exclusiveMinimum: 2 }, D6, [3], [2]],
  ["const in draft 4", { ...text, const: "a" }, D4, ["b"], [1]],
  ["const in draft 6", { const: "a" }, D6, ["a"], ["b"]],
  [
    "contains and propertyNames in draft 4",
    { contains: text, propertyNames: false },
    D4,
    [[1], { a: 1 }],
    [],
  ],
  ["if in draft 6", { if: text, else: false }, D6, [1], []],
  [
    "2020's keywords in draft 6",
    { prefixItems: [text], dependentRequired: { a: ["b"] } },
    D6,
    [[1], { a: 1 }],
    [],
  ],
  [
    "properties named like keywords",
    { properties: { const: text, id: text } },
    D4,
    [{}],
    [{ const: 1 }, { id: 1 }],
  ],
  [
    "data that looks like a schema",
    { enum: [{ ...positive, id: "a" }] },
    D4,
    [{ ...positive, id: "a" }],
    [{}],
  ],
  ["annotations of any type", { ...text, examples: {}, deprecated: "soon" }, D4, ["a"], [1]],
  [
    "a $ref's siblings",
    { $ref: "#/definitions/t", maxLength: 1 },
    { ...D6, definitions: { t: text } },
    ["ab"],
    [1],
  ],
  ["a pointer to a hidden sibling", { $ref: "#/properties/v/not", not: text }, D4, ["a"], [1]],
  ["an id as an anchor", { $ref: "#t" }, { ...D4, definitions: { t: { id: "#t", ...text } } }, ["a"], [1]],
  [
    "an id as a base",
    { id: "http://example.com/a", items: { $ref: "#/definitions/t" }, definitions: { t: text } },
    { ...D4, definitions: { t: { type: "number" } } },
    [["a"]],
    [[1]],
  ],
  [
    "$id in draft 4",
    { $id: "http://example.com/a", items: { $ref: "#/definitions/t" }, definitions: { t: text } },
    { ...D4, definitions: { t: { type: "number" } } },
    [[1]],
    [["a"]],
  ],
  ["a target under an unknown keyword", { $ref: "#/parts/p" }, { ...D4, parts: { p: positive } }, [1], [0]],
  ["draft 4's meta-schema", { $ref: D4.$schema }, D4, [positive], [{ exclusiveMinimum: 1 }]],
  ["draft 6's meta-schema", { $ref: D6.$schema }, D6, [{ exclusiveMinimum: 1 }], [positive]],
  ["an unlabelled flag", positive, {}, [1], [0]],
  ["a flag in 2020-12", { maximum: 1, exclusiveMaximum: true }, D2020, [0], [1]],
  [
    "a tuple in 2020-12",
    { items: [text, { $ref: "#/properties/v/items/0" }], additionalItems: false },
    D2020,
    [["a", "b"]],
    [
      ["a", 1],
      ["a", "b", "c"],
    ],
  ],
  ["an empty tuple", { items: [], additionalItems: text }, D2020, [["a"]], [[1]]],
  [
    "dependencies in 2020-12",
    { dependencies: { a: ["b"], c: "d" } },
    D2020,
    [{ a: 1, b: 1 }],
    [{ a: 1 }, { c: 1 }],
  ],
  ["nullable in 2020-12", { type: "number", nullable: true, ...positive }, D2020, [null], [0]],
  [
    "draft 3's required",
    { required: true, properties: { a: { required: true }, b: { required: false }, c: { type: "any" } } },
    D2020,
    [{ a: 1, c: 1 }],
    [undefined, { b: 1 }],
  ],
  ["an id in 2020-12", { $ref: "#t" }, { ...D2020, definitions: { t: { id: "#t", ...text } } }, ["a"], [1]],
  ["an $id with a fragment in 2020-12", { $id: "#/properties/v", ...text }, D2020, ["a"], [1]],
  [
    "a $ref's siblings in 2020-12",
    { $ref: "#/definitions/p", const: 2 },
    { ...D2020, definitions: { p: positive } },
    [2],
    [1],
  ],
])("%s", (_, schema, root, good, bad) => {
  it("is checked as it means, and exported so", () => {
    const json = of(schema, root);
    const expected = [...good.map(() => true), ...bad.map(() => false)];
    const check = checkerOf(json);
    expect([...good, ...bad].map((v) => !Array.isArray(check(JSON.stringify({ v }))))).toEqual(expected);
    const options = { strict: false, validateSchema: false, meta: false, logger: false } as const;
    const accepts = new Ajv2020(options).compile(exportInputSchema(json));
    expect([...good, ...bad].map((v) => accepts({ v }))).toEqual(expected);
    const returns = new Ajv(options).compile(exportOutputSchema(json));
    expect(good.filter((v) => !returns({ v }))).toEqual([]);
  });
});

it("keeps the digits of a bound and of a default", () => {
  const big = "9007199254740993";
  const check = checkerOf(
    `{"properties":{"v":{"minimum":${big},"exclusiveMinimum":true},"d":{"default":${big}}}}`,
  );
  expect(check(`{"v":${big}}`)).toEqual([{ path: "/v", message: `must be > ${big}` }]);
  expect(check("{}")).toBe(`{"d":${big}}`);
});

it("fills in the defaults that the draft sees and that fit", () => {
  const properties = {
    a: { $ref: "#t", default: "hidden" },
    b: { ...positive, default: 0 },
    c: { const: 1, default: 2 },
  };
  const schema = { ...D4, properties, definitions: { t: { id: "#t", default: "named" } } };
  expect(checkerOf(JSON.stringify(schema))("{}")).toBe('{"a":"named","c":2}');
});

it.each([D4, D6, {}, D2020])("finds the definitions of a result that an SDK wrapped, in %j", (label) => {
  const schema = wrapSchema({ ...label, $ref: "#/definitions/t", definitions: { t: text } });
  const check = checkerOf(JSON.stringify(schema));
  expect(check('{"result":"a"}')).toBeUndefined();
  expect(check('{"result":1}')).toEqual([{ path: "/result", message: "must be string, not number" }]);
});

it.each([
  [of({ $ref: "#/definitions/gone" }, D4), '"#/definitions/gone" leads nowhere'],
  [of({ type: "text" }, D6), "/properties/v/type: must be one of"],
  [of({ $ref: "#/%" }, D4), "is not a URI"],
  [of({ required: "yes", ...positive }, D2020), "/properties/v/required: must be array"],
])("refuses %s", (json, cause) => {
  expect(() => checkerOf(json)).toThrow(cause);
});

it.each([
  of({ items: [text], id: "a", $id: "#a", dependencies: { a: ["b"] } }),
  of({ $ref: "#/definitions/t", nullable: true, default: positive }, { ...D2020, definitions: { t: text } }),
  of({ properties: { required: true, exclusiveMinimum: false } }),
])("leaves the valid %s as it is", (json) => {
  expect(withoutOldForms(json)).toBe(json);
});

describe("the other readers", () => {
  const n = { type: "integer", minimum: 5, exclusiveMinimum: true, required: true };
  const old = JSON.stringify({
    ...D4,
    type: "object",
    properties: { n, s: { $ref: "#t", type: "number" } },
    definitions: { t: { id: "#t", ...text, const: 1 } },
  });
  const current = {
    type: "object",
    properties: { n: { type: "integer", exclusiveMinimum: 5 }, s: { $ref: "#/definitions/t" } },
    definitions: { t: text },
    required: ["n"],
  };
  const tools = [{ id: "a.b", description: "", inputSchemaJson: old, outputSchemaJson: "" }];

  it("map it to the same message as its current form", () => {
    expect(mapSchema(old, "input", "M")).toEqual(mapSchema(JSON.stringify(current), "input", "M"));
  });

  it("describe it in OpenAPI", () => {
    expect(JSON.parse(DESCRIBE_API.run(tools)).components.schemas["a.b.input"]).toEqual({
      ...current,
      properties: { ...current.properties, s: { $ref: "#/components/schemas/a.b.input/definitions/t" } },
    });
  });

  it("declare its types", () => {
    expect(declarationsOf(tools)).toMatch(/n: number \| bigint;\s+s\?: (\w+);[\s\S]*type \1 = string;/);
  });

  it("make up a valid call", () => {
    expect(exampleCall("a.b", old)).toEqual({ commandLine: "tenon call a.b n=6", faults: "" });
  });
});
