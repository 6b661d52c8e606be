import { Ajv } from "ajv";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { StackService } from "#gen/stacks";
import { runs } from "../api/faults/arbitraries.js";
import { TestBroker } from "../support/broker.js";
import { altered, expectClearRefusal } from "./mutations.js";

// Few keys, and numbers that a double holds exactly, so that values often fit and plain Ajv is right.
const key = fc.constantFrom("a", "b", "ab");
const number = fc.constantFrom(-1, 0, 0.5, 1, 2, 1e3);
const few = (items, minLength = 0) => fc.array(items, { minLength, maxLength: 3 });
const { value, schema } = fc.letrec((tie) => {
  const inner = tie("schema");
  const keywords = (names, values) =>
    fc.tuple(fc.constantFrom(...names.split(" ")), values).map(([name, it]) => ({ [name]: it }));
  const keyword = fc.oneof(
    { maxDepth: 2 },
    keywords("type", fc.constantFrom(..."object array string number integer null".split(" "))),
    keywords("minimum maximum exclusiveMinimum exclusiveMaximum", number),
    keywords("multipleOf", fc.constantFrom(0.5, 2)),
    keywords("minLength maxLength minItems maxItems minProperties maxProperties", fc.nat(2)),
    keywords("pattern", fc.constantFrom("^a", "b$", "^.$", "^(a|b)+$", "a(?!b)")),
    keywords("uniqueItems", fc.boolean()),
    keywords("const", tie("value")),
    keywords(
      "enum",
      tie("value").map((it) => [it, "other"]),
    ),
    keywords("required", fc.uniqueArray(key, { maxLength: 2 })),
    keywords("items contains not additionalProperties propertyNames", inner),
    keywords("allOf anyOf oneOf items", few(inner, 1)),
    keywords("properties patternProperties dependencies", fc.dictionary(key, inner, { maxKeys: 2 })),
    keywords("items additionalProperties", fc.constant({ $ref: "#/properties/v" })),
    fc.record({ if: inner, else: inner }),
  );
  const containers = [
    few(tie("value")),
    fc.dictionary(key, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ];
  return {
    value: fc.oneof({ maxDepth: 2 }, number, key, fc.constantFrom(null, true, "", "😀"), ...containers),
    schema: few(keyword, 1).map((list) => Object.assign({}, ...list)),
  };
});
const rooted = schema.map((v) => ({ type: "object", properties: { v } }));
const inputs = fc.array(
  value.map((v) => ({ v })),
  { minLength: 5, maxLength: 5 },
);

const broker = new TestBroker();
beforeAll(async () => {
  await broker.start();
  await broker.stub(StackService).createStack({ id: "fuzz" });
  await broker.stub(StackService).useStack({ id: "fuzz" });
});
afterAll(() => broker.close());

let templates = 0;
/** Stores the schema as a template, and gives a function that says whether a node of it is accepted. */
async function checkerOf(root) {
  const graph = broker.stub(GraphService);
  const { id } = await graph.createTemplate({
    name: `t${templates++}`,
    type: "node",
    schemaJson: JSON.stringify(root),
  });
  return (input) =>
    graph.createNode({ label: "n", templateId: id, propertiesJson: JSON.stringify(input) }).then(
      () => true,
      (error) => expectClearRefusal(error) ?? false,
    );
}

test("a random schema accepts what plain Ajv accepts", async () => {
  const ajv = new Ajv({ strict: false, validateSchema: false });
  const property = fc.asyncProperty(rooted, inputs, async (root, values) => {
    const [check, validate] = [await checkerOf(root), ajv.compile(root)];
    expect(await Promise.all(values.map(check))).toEqual(values.map((input) => validate(input)));
  });
  await fc.assert(property, runs(30));
});

test("a damaged schema is refused clearly, or can be used", async () => {
  const property = fc.asyncProperty(altered(rooted), inputs, async (root, values) => {
    const check = await checkerOf(root).catch(expectClearRefusal);
    if (check) await Promise.all(values.map(check));
  });
  await fc.assert(property, runs(30));
});
