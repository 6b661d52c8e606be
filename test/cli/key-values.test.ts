import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact, stringifyExact } from "../../broker/base/json/exact.js";
import { assignKeyValues, parseKeyValues } from "../../broker/cli/input/key-values.js";
import { SchemaView } from "../../broker/cli/input/schema.js";

const [string, integer, number, boolean] = ["string", "integer", "number", "boolean"].map((type) => ({
  type,
}));
const list = (items) => ({ type: "array", items });
const object = (properties) => ({ type: "object", properties });
const $defs = { count: integer, "a/b": string, loop: { anyOf: [{ $ref: "#/$defs/loop" }, string] } };

function read(schema, args, base = "{}") {
  const view = SchemaView.parse(JSON.stringify({ ...schema, $defs }));
  return stringifyExact(assignKeyValues(parseExact(base), parseKeyValues(args), view));
}

test.each([
  [string, "x=01234", '"01234"'],
  [string, "x=3", '"3"'],
  [string, "x=", '""'],
  [string, "x=a=b", '"a=b"'],
  [string, 'x={"a":1}', '"{\\"a\\":1}"'],
  [integer, "x=9007199254740993", "9007199254740993"],
  [integer, "x=+007", "7"],
  [integer, "x=many", '"many"'],
  [integer, "x=", '""'],
  [number, "x=-.50", "-0.50"],
  [number, "x=1,5", '"1,5"'],
  [boolean, "x=False", "false"],
  [{ $ref: "#/$defs/count" }, "x=3", "3"],
  [{ $ref: "#/$defs/a~1b" }, "x=3", '"3"'],
  [{ $ref: "#/$defs/loop" }, "x=3", '"3"'],
  [{ allOf: [{ $ref: "#/$defs/count" }] }, "x=3", "3"],
  [{ anyOf: [string, { type: "null" }] }, "x=3", '"3"'],
  [{ anyOf: [string, { type: "null" }] }, "x=null", "null"],
  [{ ...integer, nullable: true }, "x=null", "null"],
  [{ type: ["integer", "string"] }, "x=12", "12"],
  [{ type: ["integer", "string"] }, "x=012", '"012"'],
  [{ type: ["integer", "string"] }, "x=1.5", '"1.5"'],
  [{ enum: ["1", 2] }, "x=1", '"1"'],
  [{ enum: ["1", 2] }, "x=2", "2"],
  [{ anyOf: [{ const: "all" }, list(integer)] }, "x=all", '"all"'],
  [{ anyOf: [{ const: "all" }, list(integer)] }, "x=4", "[4]"],
  [{}, "x=[1,true]", "[1,true]"],
  [{}, "x=007", '"007"'],
  [{}, "x=1 x=b", '[1,"b"]'],
  [list(string), "x=1", '["1"]'],
  [list(string), "x=[draft]", '["[draft]"]'],
  [list(string), "x=[]", "[]"],
  [list(integer), "x=1 x=2", "[1,2]"],
  [list(list(integer)), "x=[1] x=[2,3]", "[[1],[2,3]]"],
  [{ type: "array", prefixItems: [string, integer] }, "x=1 x=2", '["1",2]'],
  [{ type: "array", items: [string], additionalItems: integer }, "x=1 x=2", '["1",2]'],
  [list(object({ a: string })), "x.0.a=1 x.1.a=2", '[{"a":"1"},{"a":"2"}]'],
  [object({ a: string, b: integer }), "x.a=1 x.b=2", '{"a":"1","b":2}'],
  [object({ a: string }), 'x.a=1 x={"b":2}', '{"b":2,"a":"1"}'],
  [object({ "a.b": string }), "x.a.b=1", '{"a.b":"1"}'],
  [{ type: "object", additionalProperties: string }, "x.0=1", '{"0":"1"}'],
  [{ type: "object", patternProperties: { "^s_": string } }, "x.s_a=1 x.n=1", '{"s_a":"1","n":1}'],
  [{}, "x.__proto__.a=1 x.constructor.b=2", '{"__proto__":{"a":1},"constructor":{"b":2}}'],
])("under %j, %s is %s", (schema, args, expected) => {
  expect(read(object({ x: schema }), args.split(" "))).toBe(`{"x":${expected}}`);
});

test("keys are merged over the base, whose other numbers keep every digit", () => {
  const base = '{"a":{"b":1,"c":1.10},"tags":["old"],"id":12345678901234567890}';
  expect(read(object({ tags: list(string) }), ["a.b=2", "tags=new"], base)).toBe(
    '{"a":{"b":2,"c":1.10},"tags":["new"],"id":12345678901234567890}',
  );
});

test.each([
  [string, "x=a x=b", "x is given 2 times"],
  [string, "word", 'Expected key=value, but got "word"'],
  [string, '{"x":"a=b"}', "JSON goes after --input"],
  [string, "x..a=1", "empty part"],
  [string, "x=a x.b=1", "not an object"],
  [list(string), "x.1=a", "item 0 must come before item 1"],
  [list(string), "x=['a']", "x is not valid JSON"],
  [object({}), "x={a:1}", "x is not valid JSON"],
  [object({}), 'x={"a":1,"a":2}', "has the key a twice"],
])("under %j, %s is refused", (schema, args, message) => {
  expect(() => read(object({ x: schema }), args.split(" "))).toThrow(message);
});

test("any string and any integer arrive as they were typed", () => {
  const schema = object({ text: string, id: integer });
  const property = fc.property(
    fc.oneof(fc.string({ unit: "binary" }), fc.json()),
    fc.bigInt(),
    (text, id) => {
      expect(read(schema, [`text=${text}`, `id=${id}`])).toBe(`{"text":${JSON.stringify(text)},"id":${id}}`);
    },
  );
  fc.assert(property, { seed: 1 });
});
