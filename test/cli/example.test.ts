import { expect, test } from "vitest";
import { z } from "zod";
import { exampleCall } from "../../broker/cli/client/example.js";

const requiring = (x) => JSON.stringify({ type: "object", properties: { x, optional: {} }, required: ["x"] });

test.each([
  [{ type: "string" }, "x=text"],
  [{ type: "string", examples: ["it's here"] }, "'x=it'\\''s here'"],
  [{ type: "string", examples: ["two\nlines"] }, `--input '{"x":"two\\nlines"}'`],
  [{ type: "string", pattern: "^\\d{5}$" }, "x=00000"],
  [{ type: "string", format: "date" }, "x=2030-01-31"],
  [{ type: "integer", exclusiveMinimum: 10, multipleOf: 5 }, "x=15"],
  [{ type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1 }, "x=0.5"],
  [{ type: "integer", maximum: -3 }, "x=-3"],
  [{ enum: ["low", "high"] }, "x=low"],
  [{ anyOf: [{ type: "null" }, { type: "boolean" }] }, "x=true"],
  [{ type: "array", items: { type: "integer" }, minItems: 2, uniqueItems: true }, "x=1 x=2"],
  [{ properties: { a: { const: 3 } }, required: ["a"] }, "x.a=3"],
  [{ const: "3" }, "x=3"],
])("the example for %j is %s", (schema, args) => {
  expect(exampleCall("a.b", requiring(schema))).toEqual({
    commandLine: `tenon call a.b ${args}`,
    faults: "",
  });
});

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});

test.each(
  Object.entries({
    email: z.email(),
    uuid: z.uuid(),
    url: z.url(),
    date: z.iso.date(),
    datetime: z.iso.datetime(),
    ipv4: z.ipv4(),
    slug: z
      .string()
      .min(6)
      .regex(/^[a-z]+$/),
    prefix: z.string().startsWith("sk-"),
    tuple: z.tuple([z.string(), z.int().negative()]),
    record: z.record(z.string(), z.number()),
    union: z.discriminatedUnion("kind", [z.object({ kind: z.literal("a"), n: z.int() })]),
    both: z.intersection(z.looseObject({ a: z.int() }), z.looseObject({ b: z.string() })),
    tree,
  }),
)("the example for zod's %s is valid", (_, x) => {
  expect(exampleCall("a.b", JSON.stringify(z.toJSONSchema(z.object({ x })))).faults).toBe("");
});

test("a tool with no schema needs no arguments", () => {
  expect(exampleCall("a.b", "")).toEqual({ commandLine: "tenon call a.b", faults: "" });
});

test.each([{ type: "string", not: { minLength: 1 } }, { $ref: "#" }])(
  "an example that does not fit %j says so",
  (schema) => {
    expect(exampleCall("a.b", requiring(schema)).faults).toContain("/x");
  },
);
