import { create, type DescService, fromJson, ScalarType, toBinary } from "@bufbuild/protobuf";
import { StructSchema, ValueSchema } from "@bufbuild/protobuf/wkt";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseExact, stringifyExact } from "../../../broker/base/json/exact.js";
import { TestBroker } from "../../support/broker.js";
import { reflectedService } from "../../support/reflection.js";
import { runs } from "../faults/arbitraries.js";
import { toolSchema } from "./schemas.js";
import { compiledByBuf, methodOf, schemaPlugin } from "./support.js";

const { seed, numRuns } = runs(100);
const cases = fc.sample(toolSchema, { seed, numRuns }).map(({ schema, value }, index) => ({
  schema,
  values: fc.sample(value, { seed: seed + index, numRuns: 4 }),
}));
const JSON_INPUT = { type: "object", properties: { json: { type: "string" } } };
const tools = cases.flatMap(({ schema }, index) => [
  [`in${index}`, { input: schema }],
  [`out${index}`, { input: JSON_INPUT, output: schema }],
]);
const broker = new TestBroker({ files: schemaPlugin("random", Object.fromEntries(tools)) });
/** By field number, the properties that cannot be a JSON name. */
const propertiesInComments = new Map();
let compiled: DescService;

beforeAll(async () => {
  await broker.start();
  expect((await broker.plugin("random")).warnings).toEqual([]);
  const { stdout } = await broker.cli(["tools", "--proto"]);
  compiled = compiledByBuf(stdout, broker.dir).getService("tenon.tools.Random");
  for (const [, property, number] of stdout.matchAll(/Its property is (".*")\.\n.* = (\d+)/g))
    propertiesInComments.set(Number(number), JSON.parse(property));
});
afterAll(() => broker.close());

/** The message that someone who reads only the printed proto would fill in for a value. */
function messageFor(desc, value) {
  if (desc.typeName === ValueSchema.typeName) return fromJson(desc, value);
  if (desc.typeName === StructSchema.typeName) return fromJson(desc, value);
  const message = create(desc);
  const [only] = desc.fields;
  if (only?.number === 1 && /^values?$/.test(only.name)) return set(message, only, value);
  const additional = desc.fields.findLast(
    ({ name, jsonName }) => /^additional_properties/.test(name) && name === jsonName,
  );
  const others = [];
  for (const [key, member] of Object.entries(value)) {
    const field =
      desc.fields.find(({ number }) => propertiesInComments.get(number) === key) ??
      desc.fields.find(({ jsonName }) => jsonName === key);
    if (field) set(message, field, member);
    else others.push([key, member]);
  }
  return others.length > 0 ? set(message, additional, Object.fromEntries(others)) : message;
}

function set(message, field, value) {
  const one = (each) => {
    if (field.message?.typeName === StructSchema.typeName) return each;
    if (field.message) return messageFor(field.message, each);
    return field.scalar === ScalarType.BYTES ? Buffer.from(each, "base64") : each;
  };
  const [first] = field.message?.fields ?? [];
  const holdsNull = first?.number === 1 && /^(null_)?value$/.test(first.name);
  if (field.fieldKind === "list") message[field.localName] = value.map(one);
  else if (field.fieldKind === "map")
    message[field.localName] = Object.fromEntries(
      Object.entries(value).map(([key, each]) => [key, one(each)]),
    );
  else if (value !== null || holdsNull) message[field.localName] = one(value);
  return message;
}

/** With its keys in order, and every digit. */
function canonical(json: string) {
  const sorted = (value) => {
    if (Array.isArray(value)) return value.map(sorted);
    if (value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
    return Object.fromEntries(
      Object.keys(value)
        .sort()
        .map((key) => [key, sorted(value[key])]),
    );
  };
  return stringifyExact(sorted(parseExact(json)));
}

test("a tool gets the same input from its typed method as from CallTool", async () => {
  for (const [index, { schema, values }] of cases.entries()) {
    const tool = `random.in${index}`;
    const method = methodOf(compiled, tool);
    for (const value of values) {
      const inputJson = stringifyExact(value);
      const { received } = JSON.parse((await broker.tools.callTool({ tool, inputJson })).outputJson);
      const { fields } = await broker.stub(compiled)[method.localName](messageFor(method.input, value));
      expect(canonical(fields.received.kind.value), `${inputJson} for ${JSON.stringify(schema)}`).toBe(
        canonical(received),
      );
    }
  }
});

test("a typed method gives the same output as CallTool", async () => {
  for (const [index, { schema, values }] of cases.entries()) {
    const tool = `random.out${index}`;
    const method = methodOf(compiled, tool);
    for (const value of values) {
      const json = stringifyExact(value);
      const { outputJson } = await broker.tools.callTool({ tool, inputJson: JSON.stringify({ json }) });
      expect(outputJson).toBe(json);
      const [typed, expected] = [
        await broker.stub(compiled)[method.localName]({ json }),
        messageFor(method.output, value),
      ];
      const encoded = (message) => Buffer.from(toBinary(method.output, message)).toString("hex");
      expect(encoded(typed), `${json} for ${JSON.stringify(schema)}`).toBe(encoded(expected));
    }
  }
});

test("reflection gives the declarations that buf makes of the printed proto", async () => {
  const reflected = await reflectedService(broker.address, "Random");
  const declarations = ({ file: { proto } }) => ({ services: proto.service, messages: proto.messageType });
  expect(declarations(reflected)).toEqual(declarations(compiled));
});
