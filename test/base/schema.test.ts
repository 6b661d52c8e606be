import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Code } from "#sdk/errors";
import { compileBlocking } from "../../dist/broker/base/schemas/blocking.js";
import { compilePattern } from "../../dist/broker/base/schemas/patterns.js";
import { describeViolations } from "../../dist/broker/base/schemas/schema.js";

const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const check = (schema, input, fillDefaults = true) =>
  compileBlocking(text(schema)).check(text(input), { maxDepth: 128, fillDefaults });
const paths = (violations) => violations.map(({ path }) => path);
/** Checks the JSON of one value against the schema of one property. */
const accepts = (schema, json) =>
  typeof check(`{"properties":{"v":${text(schema)}}}`, `{"v":${json}}`) === "string";
const DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema";

describe("compiling", () => {
  it.each([
    ["{", "not valid JSON"],
    ["[]", "must be a JSON object"],
    [{ properties: { a: { type: "text" } } }, "/properties/a/type: must be one of"],
    [{ $schema: "http://json-schema.org/draft-03/schema#" }, "unknown dialect"],
    [{ $ref: "http://localhost/other.json" }, '"http://localhost/other.json" leads nowhere'],
    [{ $ref: "#/definitions/gone" }, "#/definitions/gone"],
    [{ $async: true }, "$async"],
    [{ properties: { a: { $async: true, type: "string" } } }, "async"],
    [{ pattern: "(" }, "Invalid regular expression"],
  ])("refuses %j", (schema, cause) => {
    expect(() => compileBlocking(text(schema))).toThrow(
      expect.objectContaining({ reason: "INVALID_SCHEMA", message: expect.stringContaining(cause) }),
    );
  });

  it("reads each schema in its own dialect", () => {
    const rules = {
      dependentRequired: { a: ["b"] },
      properties: { a: { prefixItems: [{ type: "string" }] } },
    };
    const input = '{"a":[1]}';
    expect(check(rules, input)).toBe(input);
    expect(check({ ...rules, $schema: "https://json-schema.org/draft-07/schema" }, input)).toBe(input);
    expect(check({ ...rules, $schema: "https://json-schema.org/draft/2019-09/schema#" }, input)).toHaveLength(
      1,
    );
    expect(check({ ...rules, $schema: DRAFT_2020 }, input)).toHaveLength(2);
  });

  it("keeps schemas with one $id apart", () => {
    const [a, b] = ["a", "b"].map((key) => compileBlocking(text({ $id: "urn:x:y", required: [key] })));
    const options = { maxDepth: 8, fillDefaults: false };
    expect(a.check('{"a":1}', options)).toBe('{"a":1}');
    expect(paths(b.check('{"a":1}', options))).toEqual(["/b"]);
  });

  it("ignores unknown keywords and formats", () => {
    expect(accepts({ id: "x", nullable: true, "x-order": 1, format: "colour" }, '"red"')).toBe(true);
    expect(paths(check({ properties: { nullable: { type: "string" } } }, { nullable: 1 }))).toEqual([
      "/nullable",
    ]);
  });

  it("knows its dialect's meta-schema", () => {
    const schema = { $ref: "http://json-schema.org/draft-07/schema#" };
    expect([accepts(schema, '{"type":"string"}'), accepts(schema, '{"type":1}')]).toEqual([true, false]);
  });
});

describe("the text", () => {
  it("is forwarded unchanged", () => {
    const input = '{ "id": 9007199254740993, "n": 1.0 }';
    expect(check("", input)).toBe(input);
    expect(check({ properties: { n: { type: "integer", default: 2 } } }, input)).toBe(input);
  });

  it.each([
    ['{"a":1,}', "", "position 7"],
    ["", "", "position 0"],
    ["[1]", "", "must be a JSON object, not array"],
    ['{"a":1,"a":1}', "/a", '"a" is repeated'],
    ['{"x":[0,{"a/b":1,"\\u0061/b" :2}]}', "/x/1/a~1b", "repeated"],
    ['{"__proto__":1,"__proto__":2}', "/__proto__", "repeated"],
  ])("%j is a violation", (input, path, cause) => {
    expect(check("", input)).toEqual([{ path, message: expect.stringContaining(cause) }]);
  });

  it("may be as deep as the limit, and no deeper", () => {
    const nested = (depth) => `${'{"[":'.repeat(depth)}1${"}".repeat(depth)}`;
    expect(check("", nested(128))).toBe(nested(128));
    expect(() => check("", nested(129))).toThrow(
      expect.objectContaining({
        code: Code.ResourceExhausted,
        message: expect.stringContaining("limits.max_json_depth"),
      }),
    );
  });
});

describe("violations", () => {
  it("say what to change", () => {
    const schema = {
      required: ["constructor"],
      additionalProperties: false,
      properties: { title: {}, mode: { enum: ["a", 1] }, count: { type: "integer" } },
    };
    expect(describeViolations(check(schema, { titel: 1, mode: "b", count: "3" })).split("; /")).toEqual([
      '/constructor: the required property "constructor" is missing',
      'titel: the property "titel" is not allowed; did you mean "title"?',
      'mode: must be one of "a", 1',
      "count: must be integer, not string",
    ]);
  });

  it("stay short and on one line, whatever the keys", () => {
    const line = describeViolations(check({ additionalProperties: false }, { ["\n".repeat(1e6)]: 1 }));
    expect(line).not.toContain("\n");
    expect(line.length).toBeLessThan(1000);
  });

  it("are 20 of a million, and dropping the rest changes no verdict", () => {
    const definitions = { text: { type: "string" } };
    const list = (rules) => ({ definitions, properties: { v: rules } });
    const item = { $ref: "#/definitions/text" };
    expect(check(list({ items: item }), { v: Array(1e6).fill(0) })).toHaveLength(20);
    const v = Array(1000).fill(0);
    expect(check(list({ contains: item }), { v })).toHaveLength(20);
    expect(check(list({ contains: item }), { v: [...v, "x"] })).toBeTypeOf("string");
    expect(accepts({ required: ["vErrors.push(err0);"] }, '{"vErrors.push(err0);":1}')).toBe(true);
  });
});

describe("values", () => {
  it.each([
    ['{"maximum":9007199254740992}', "9007199254740992", "9007199254740993"],
    ['{"minimum":9007199254740993}', "9007199254740993", "9007199254740992"],
    ['{"exclusiveMaximum":9223372036854775808}', "9223372036854775807", "9223372036854775808"],
    ['{"exclusiveMinimum":0}', "1e-400", "0.0"],
    ['{"maximum":1e308}', "-1e400", "1e400"],
    ['{"const":9007199254740993}', "9007199254740993.0", "9007199254740992"],
    [
      '{"enum":[{"a":[9007199254740992],"b":1}]}',
      '{"b":1.0,"a":[9007199254740992]}',
      '{"a":[9007199254740993],"b":1}',
    ],
    ['{"enum":["1",null]}', "null", "1"],
    ['{"type":"integer"}', "9007199254740993", "9007199254740993.5"],
    ['{"multipleOf":0.01}', "0.07", "0.075"],
    ['{"multipleOf":2}', "1e999999999", "9007199254740993"],
    ['{"uniqueItems":true}', '[9007199254740992,9007199254740993,"1",1]', '[{"a":1,"b":2},{"b":2,"a":1.0}]'],
    [
      '{"properties":{"__proto__":{"type":"string"}},"additionalProperties":false}',
      '{"__proto__":"a"}',
      '{"__proto__":1}',
    ],
    ['{"format":"date"}', '"2024-02-29"', '"2023-02-29"'],
    ['{"format":"email"}', '"a@example.com"', '"a@"'],
    ['{"format":"uri"}', '"urn:a:b"', '"a/b"'],
    ['{"format":"byte"}', '"YQ=="', '"!!!\\n"'],
    ['{"pattern":"^(?=.*\\\\d)\\\\w+$"}', '"a1"', '"ab"'],
  ])("%s takes %s and refuses %s", (schema, good, bad) => {
    expect([accepts(schema, good), accepts(schema, bad)]).toEqual([true, false]);
  });

  it("finds a repeat among 100,000 objects", () => {
    const v = Array.from({ length: 1e5 }, (_, id) => ({ id: id % 99_999 }));
    expect(check({ properties: { v: { uniqueItems: true } } }, { v })[0].message).toContain("0 and 99999");
  });

  it("checks formats on megabytes of text", () => {
    const base64 = "QUJD".repeat(1 << 21);
    expect(accepts({ format: "byte" }, `"${base64}"`)).toBe(true);
    expect(accepts({ format: "uri" }, `"data:;base64,${base64}"`)).toBe(true);
    expect(accepts({ format: "uri" }, `"data:;base64,${base64} "`)).toBe(false);
    expect(accepts({ format: "email" }, `"${base64}"`)).toBe(false);
  });
});

describe("patterns", () => {
  const hostile = { v: `${"a".repeat(40)}!` };

  it("need no time limit where RE2 can express them", () => {
    expect(check({ properties: { v: { pattern: "^(a+)+$" } } }, hostile)[0].message).toContain("must match");
  });

  it("otherwise share one time limit for the whole check", () => {
    const schema = compileBlocking(text({ additionalProperties: { items: { pattern: "^(?=a)(a+)+$" } } }));
    const options = { maxDepth: 8, fillDefaults: false };
    expect(schema.check(text({ v: Array(500).fill(hostile.v) }), options)[0].message).toMatch(
      /within \d+ ms/,
    );
    expect(schema.check('{"v":["aa"]}', options)).toBe('{"v":["aa"]}');
  });

  it("match as JavaScript's do", () => {
    const atoms = String.raw`. \s \S [\s] [^\s] [\Sa] [^\S] [.] [[] [^] [] \w \b \d \. \\ \u{1F600} \ud83d\ude00 \p{L} (a)\1 (?!a) ^ $ a* \/`;
    const pattern = fc.array(fc.constantFrom(...atoms.split(" ")), { minLength: 1, maxLength: 3 });
    const subject = fc.string({
      unit: fc.constantFrom(..."a1.[\\/ é\n\r\v\u00a0\u2028\ufeff😀"),
      maxLength: 4,
    });
    fc.assert(
      fc.property(pattern, subject, (parts, input) => {
        const source = parts.join("");
        expect(compilePattern(source).test(input)).toBe(new RegExp(source, "u").test(input));
      }),
      { seed: 1, numRuns: 3000 },
    );
  });

  it("are not the only thing timed: so are alternatives that recurse", () => {
    const branch = { properties: { v: { $ref: "#" } }, required: ["v"] };
    const input = `${'{"v":'.repeat(100)}{}${"}".repeat(100)}`;
    expect(check({ anyOf: [branch, branch] }, input)[0].message).toMatch(/within \d+ ms/);
    expect(check({ allOf: [{ $ref: "#" }] }, {})[0].message).toContain("$ref");
  });
});

describe("defaults", () => {
  it("keep every number exact", () => {
    const schema = '{"properties":{"a":{"default":[9007199254740993,1.50]},"__proto__":{"default":1}}}';
    expect(check(schema, '{"id":1e2}')).toBe('{"id":1e2,"a":[9007199254740993,1.50],"__proto__":1}');
    expect(check(schema, "{ }", false)).toBe("{ }");
  });

  it("reach into items, references, optional objects and other defaults", () => {
    const page = { $ref: "#/$defs/a%20page" };
    const schema = {
      $id: "urn:x:y",
      $defs: { "a page": { properties: { size: { $ref: "#/$defs/size" } } }, size: { default: 10 } },
      properties: {
        list: { items: page },
        maybe: { anyOf: [page, { type: "null" }] },
        first: { ...page, default: {} },
      },
    };
    expect(JSON.parse(check(schema, { list: [{}, { size: 1 }], maybe: {} }))).toEqual({
      list: [{ size: 10 }, { size: 1 }],
      maybe: { size: 10 },
      first: { size: 10 },
    });
  });

  it("are left out where they would break the schema", () => {
    const properties = { a: { type: "integer", default: null }, b: { default: 1 } };
    expect(check({ properties }, {})).toBe('{"b":1}');
    expect(check({ properties, maxProperties: 1 }, { c: 1 })).toBe('{"c":1}');
  });

  it("end, even when they hold themselves or are multiplied", () => {
    const part = { properties: { next: { $ref: "#", default: {} } } };
    expect(check({ allOf: [part, part] }, {})).toBe('{"next":{"next":{}}}');
    const items = { properties: { a: { default: "x".repeat(1e5) } } };
    expect(() => check({ properties: { v: { items } } }, { v: Array(1e5).fill({}) })).toThrow("16 MiB");
  });
});
