// Random schemas, each with the arbitrary of its valid values. Integers are bigints.
import fc from "fast-check";

const NAMES = [
  ...[
    "a",
    "title",
    "page_count",
    "pageCount",
    "PageCount",
    "page-count",
    "2fa",
    "é",
    "名",
    "a b",
    "a/b~c",
    "@type",
  ],
  ...[
    "",
    "_",
    "[x]",
    "_content",
    "__proto__",
    "constructor",
    "hasOwnProperty",
    "toJSON",
    "class",
    "builder",
    "entry",
  ],
  ...[
    "value",
    "values",
    "additional_properties",
    "mcp_content",
    "content",
    "google",
    "message",
    "optional",
    'q"\\\n\u202e',
  ],
];
const name = fc.constantFrom(...NAMES);
const otherName = fc.constantFrom("xy", "y y", "valueOf", "isPrototypeOf");
const text = fc.oneof(fc.constantFrom("", "\ufeff", "\0"), fc.string({ unit: "binary", maxLength: 4 }));
const double = fc.oneof(
  fc.constant(0),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map((it) => it + 0),
);
const few = (item, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const objectOf = (key, value, minLength = 0) => few(fc.tuple(key, value), minLength).map(Object.fromEntries);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 2 },
    text,
    double,
    fc.constantFrom(null, true),
    few(tie("json")),
    objectOf(name, tie("json")),
  ),
}));
const integers = (min, max) => fc.oneof(fc.constantFrom(0n, min, max), fc.bigInt(min, max));
const base64 = fc.uint8Array({ maxLength: 5 }).map((bytes) => Buffer.from(bytes).toString("base64"));
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 3 },
    fc.constant({}),
    fc.record({ next: tie("tree"), children: few(tie("tree")) }, { requiredKeys: [], noNullPrototype: true }),
  ),
}));
const { nest } = fc.letrec((tie) => ({
  nest: fc.oneof({ maxDepth: 9, depthSize: "max" }, fc.constant([]), fc.tuple(tie("nest"))),
}));

const $defs = {
  Tree: {
    type: "object",
    properties: {
      next: { $ref: "#/$defs/Tree" },
      children: { type: "array", items: { $ref: "#/$defs/Tree" } },
    },
  },
  Nest: { type: "array", items: { $ref: "#/$defs/Nest" } },
};

const LEAVES = [
  [{ type: "string", description: "Some\r\ntext */ with\0 \\u oddities\ufeff" }, text],
  [{ type: "string", default: "fallback" }, text],
  [{ type: "boolean", default: true }, fc.boolean()],
  [{ type: "integer", default: 7 }, integers(-(2n ** 63n), 2n ** 63n - 1n)],
  [{ type: "integer", format: "uint64", minimum: 0 }, integers(0n, 2n ** 64n - 1n)],
  [{ type: "number" }, double],
  [{ type: "string", contentEncoding: "base64" }, base64],
  [{ enum: ["red", "green"] }, fc.constantFrom("red", "green")],
  [{ enum: ["auto", 1.5, null] }, fc.constantFrom("auto", 1.5, null)],
  [{ type: ["string", "null"] }, fc.option(text)],
  [{ type: "boolean", nullable: true }, fc.option(fc.boolean())],
  [{ type: "null" }, fc.constant(null)],
  [{ anyOf: [{ type: "string" }, { type: "number" }] }, fc.oneof(text, double)],
  [{}, json],
  [{ type: "object" }, objectOf(name, json)],
  [{ type: "array" }, few(json)],
  [{ type: "array", items: [{ type: "string" }, { type: "number" }] }, fc.tuple(text, double)],
  [{ type: "object", patternProperties: { "^x": { type: "string" } } }, objectOf(otherName, text)],
  [{ $ref: "#/$defs/Tree" }, tree],
  [{ $ref: "#/$defs/Nest" }, nest],
].map(([schema, value]) => ({ schema, value }));

function object(members, additional, isSplit) {
  const entries = members.map(([key, { schema }]) => [key, schema]);
  const required = members.filter(([, , isRequired]) => isRequired).map(([key]) => key);
  const own = members.map(([key, { value }, isRequired]) => {
    const entry = value.map((it) => [[key, it]]);
    return isRequired ? entry : fc.oneof(entry, fc.constant([]));
  });
  const others = additional === false ? fc.constant([]) : few(fc.tuple(otherName, additional?.value ?? json));
  const value = fc.tuple(others, ...own).map((lists) => Object.fromEntries(lists.flat()));
  if (isSplit && additional === undefined)
    return {
      value,
      schema: {
        type: "object",
        required,
        allOf: entries.map((entry) => ({ properties: Object.fromEntries([entry]) })).concat({}),
      },
    };
  const additionalProperties = additional?.schema ?? additional;
  return {
    value,
    schema: { type: "object", properties: Object.fromEntries(entries), required, additionalProperties },
  };
}

const { record } = fc.letrec((tie) => {
  const inner = tie("any");
  const fallback = (empty) => fc.constantFrom({}, {}, { default: empty });
  return {
    record: fc
      .tuple(
        fc.uniqueArray(fc.tuple(name, inner, fc.boolean()), { maxLength: 6, selector: ([key]) => key }),
        fc.oneof(fc.constantFrom(undefined, false), inner),
        fc.boolean(),
      )
      .map((parts) => object(...parts)),
    any: fc.oneof(
      { maxDepth: 3, depthSize: "max" },
      { weight: 3, arbitrary: fc.constantFrom(...LEAVES) },
      tie("record"),
      fc.tuple(inner, fc.nat(1), fallback([])).map(([{ schema, value }, minItems, more]) => ({
        schema: { type: "array", items: schema, minItems, ...(minItems === 0 && more) },
        value: few(value, minItems),
      })),
      fc.tuple(inner, fallback({})).map(([{ schema, value }, more]) => ({
        schema: { type: "object", additionalProperties: schema, ...more },
        value: objectOf(name, value),
      })),
      fc.tuple(inner, fallback(null)).map(([{ schema, value }, more]) => ({
        schema: { anyOf: [schema, { type: "null" }], ...more },
        value: fc.option(value, { freq: 3 }),
      })),
    ),
  };
});

export const toolSchema = record.map(({ schema, value }) => ({ schema: { ...schema, $defs }, value }));
