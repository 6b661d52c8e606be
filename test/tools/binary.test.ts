import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { ApprovalService } from "#gen/approvals";
import { CallLogService } from "#gen/calls";
import { connect } from "#sdk";
import { parseJson } from "#sdk/json-parse";
import { encodeOutput, inlinePayload } from "#sdk/payload";
import { BinaryJson } from "../../broker/base/json/binary.js";
import { PLACE_BINARY_VALUES } from "../../broker/base/schemas/binary-values.js";
import { runs } from "../api/faults/arbitraries.js";
import { rule } from "../policy/approvals/support.js";
import { startBroker } from "../support/broker.js";
import { echoing, failureOf, lab, pipeline, sharedBroker } from "../support/lab.js";

const BYTES = { type: "string", contentEncoding: "base64" };
const withData = (data: object, more = {}) => ({ type: "object", properties: { data, ...more } });

/** Its tools give back what they get, in the form that they got it. */
const MIRROR = `
  plugin.hello.acceptsBinary = true;
  plugin.on.execute = ({ input, inputJson }) =>
    input ? { case: "result", value: input } : { case: "resultJson", value: inputJson };
  ${echoing({
    plain: { input: withData(BYTES, { mode: { enum: ["a", "b"], default: "a" } }) },
    short: { input: withData({ ...BYTES, maxLength: 4 }) },
    brief: { outputSchemaJson: JSON.stringify(withData({ ...BYTES, maxLength: 4 })) },
  })}`;

const payload = (json: string, values: Record<string, string | Buffer>) => ({
  json,
  binaryValues: Object.entries(values).map(([path, data]) => ({ path, data: Buffer.from(data) })),
});
const data = (bytes: string | Buffer) => payload('{"data":""}', { "/data": bytes });

describe("through a daemon", () => {
  const broker = sharedBroker({
    files: { ...lab("new", MIRROR), ...lab("old") },
    limits: { max_payload_bytes: 1_000_000 },
  });
  const call = (tool: string, input: object, acceptsBinary = true) =>
    broker.tools.callTool({ tool, input, acceptsBinary });

  test("bytes reach a plugin and come back as bytes, beside the defaults that were filled in", async () => {
    const { output, outputJson } = await call("new.plain", data("abc"));
    expect(outputJson).toBe("");
    expect(output).toMatchObject(payload('{"data":"","mode":"a"}', { "/data": "abc" }));
  });

  test("a plugin and a caller that have not announced them get base64, on each way of calling", async () => {
    expect((await call("old.echo", data("abc"))).outputJson).toBe('{"data":"YWJj"}');
    expect((await call("new.plain", data("abc"), false)).outputJson).toBe('{"data":"YWJj","mode":"a"}');
    const request = { tool: "new.echo", input: data("abc") };
    const line = pipeline(broker.tools);
    line.send(1, request, { ...request, acceptsBinary: true });
    expect(await line.answer(1)).toBe('{"data":"YWJj"}');
    expect(await line.answer(2)).toMatchObject(data("abc"));
    const events = [];
    for (const acceptsBinary of [false, true])
      for await (const { body } of broker.tools.streamTool({ ...request, acceptsBinary }))
        events.push(body.case);
    expect(events).toEqual(["outputJson", "output"]);
  });

  test("a schema judges their base64, in an input and in an output", async () => {
    expect((await call("new.short", data("abc"))).output).toMatchObject(data("abc"));
    expect(await failureOf(call("new.short", data("abcd")))).toMatchObject({
      reason: "INVALID_INPUT",
      violations: [{ path: "/data" }],
    });
    expect((await failureOf(call("new.brief", data("abcd")))).reason).toBe("INVALID_OUTPUT");
  });

  test("the limit counts them as base64, and counts how many they are", async () => {
    const fitting = ((1_000_000 - '{"data":""}'.length) >> 2) * 3;
    expect((await call("new.echo", data(Buffer.alloc(fitting)))).output.binaryValues[0].data).toHaveLength(
      fitting,
    );
    expect((await failureOf(call("new.echo", data(Buffer.alloc(fitting + 1))))).message).toBe(
      "The input of new.echo has 1000003 bytes with its binary values as base64, and the limit is 1000000 (limits.max_payload_bytes)",
    );
    const many = (count: number) =>
      payload(
        JSON.stringify({ a: Array(count).fill("") }),
        Object.fromEntries(Array.from({ length: count }, (_, n) => [`/a/${n}`, "x"])),
      );
    expect((await call("new.echo", many(10_000))).output.binaryValues).toHaveLength(10_000);
    expect((await failureOf(call("new.echo", many(10_001)))).message).toContain("10001 binary values");
  });

  test.each([
    ['{"a":"x"}', ["/a"], 'the path of binary_values[0] must be a JSON Pointer to ""'],
    ['{"a":""}', ["a"], "must be a JSON Pointer"],
    ['{"a":""}', [""], "must be a JSON Pointer"],
    ['{"a":[""]}', ["/a/00"], "must be a JSON Pointer"],
    ['{"a":""}', ["/a", "/b"], "binary_values[1] must be"],
    ['{"a":""}', ["/a", "/a"], "binary_values[1] has the path of an earlier one"],
    ['{"a":"","a":""}', ["/a"], 'the key "a" is repeated'],
    ['{"a":""', ["/a"], "not valid JSON"],
  ])("%s with values at %j is refused", async (json, paths, message) => {
    const input = { json, binaryValues: paths.map((path) => ({ path, data: Buffer.of(1) })) };
    expect(await failureOf(call("new.echo", input))).toMatchObject({
      reason: "INVALID_INPUT",
      message: expect.stringContaining(message),
      mayHaveRun: false,
    });
  });

  test.each([10, 400_000])("the SDK sends %i bytes as they were when the call was made", async (length) => {
    const client = connect({ address: broker.address });
    onTestFinished(() => client.close());
    const bytes = Buffer.alloc(length);
    const calls = [1, 2, 3].map((value) =>
      client.callBinary("new.echo", { in: [{ bytes: bytes.fill(value) }] }),
    );
    const outputs = (await Promise.all(calls)).map((output) => output.in[0].bytes);
    expect(outputs.map((it) => [it.constructor, it.length, it[0], it.at(-1)])).toEqual(
      [1, 2, 3].map((value) => [Uint8Array, length, value, value]),
    );
    expect(await client.call("new.echo", { bytes: Buffer.from("abc") })).toEqual({ bytes: "YWJj" });
  });
});

test("rules, approvals and the history see base64", async () => {
  const rules = [rule("deny", { if: "input.data == 'YmFk'" }), rule("ask", { if: "input.data == 'b2Rk'" })];
  const broker = await startBroker({
    files: { ...lab("new", MIRROR), "config.yaml": stringify({ rules, history: { payloads: ["new.*"] } }) },
  });
  const call = (text: string) =>
    broker.tools.callTool({ tool: "new.echo", input: data(text), acceptsBinary: true });
  expect((await failureOf(call("bad"))).reason).toBe("DENIED_BY_RULE");

  const held = call("odd");
  const approvals = broker.stub(ApprovalService);
  const pending = async () => (await approvals.listApprovals({})).approvals;
  await expect.poll(pending).toMatchObject([{ inputJson: '{"data":"b2Rk"}' }]);
  await approvals.approveCall({ id: (await pending())[0].id });
  expect((await held).output).toMatchObject(data("odd"));
  const history = async () => {
    const log = broker.stub(CallLogService);
    const [listed] = (await log.readCallLog({ outcome: "ok" }).next()).value?.calls ?? [];
    return listed && (await log.getCall({ id: listed.id })).calls[0];
  };
  await expect.poll(history).toMatchObject({ input: '{"data":"b2Rk"}', output: '{"data":"b2Rk"}' });
});

const place = (json: string, pointers: string[], schema = {}) =>
  PLACE_BINARY_VALUES.run({ json, pointers, schema: { json: JSON.stringify(schema) }, maxDepth: 100 });

test("a payload means the same to the broker and the SDK as its value does in base64", () => {
  const key = fc.constantFrom("a", "", "0", "a/b", "~1", '"', "\\", ":", ",", "é", "__proto__");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.uint8Array({ maxLength: 5 }),
      fc.constantFrom("", '""', "{[", 1, null),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map(Object.fromEntries),
    ),
  }));
  const agrees = (given, indent) => {
    const text = encodeOutput(given, false, false);
    const sent = encodeOutput(given, false, true);
    if (typeof sent === "string") return void expect(sent).toBe(text);
    const json = JSON.stringify(parseJson(sent.json), null, indent);
    const values = sent.binaryValues.toReversed();
    const { places } = place(
      json,
      values.map(({ path }) => path),
    );
    expect(JSON.stringify(parseJson(String(new BinaryJson(json, values, places))))).toBe(text);
    expect(inlinePayload(sent)).toBe(text);
  };
  fc.assert(fc.property(value, fc.nat(1), agrees), runs(300));
});

test.each([
  [false, {}],
  [
    false,
    withData(
      { type: "array", items: { ...BYTES, format: "byte", description: "A page" } },
      { mode: { enum: [1] } },
    ),
  ],
  [
    false,
    { $ref: "#/$defs/a", $defs: { a: { anyOf: [{ $ref: "#/$defs/a" }, withData({ items: BYTES })] } } },
  ],
  [true, withData({ items: { pattern: "^A" } })],
  [true, withData({ items: [{ minLength: 1 }] })],
  [true, withData({ uniqueItems: true })],
  [true, withData({ contains: { const: "" } })],
  [true, withData({ items: { format: "email" } })],
  [true, { const: { data: [""] } }],
  [true, { patternProperties: { "^d": { items: { enum: [""] } } } }],
  [true, { not: withData({ items: { maxLength: 0 } }) }],
  [
    true,
    { additionalProperties: { oneOf: [{ $ref: "#/$defs/a" }] }, $defs: { a: { items: { maxLength: 9 } } } },
  ],
])("whether base64 is made for the check is %s with the schema %j", (areRead, schema) => {
  expect(place('{"data":[""]}', ["/data/0"], schema)).toEqual({ places: [10], areRead });
});
