import { expect, test } from "vitest";
import { CallToolRequestSchema } from "#gen/tools";
import { Code } from "#sdk/errors";
import { bareRpc, encode } from "../support/bare-client.js";
import { echoing, failureOf, lab, latch, pipeline, reload, request, sharedBroker } from "../support/lab.js";
import { journal, rawPlugin } from "../support/raw-plugins.js";

const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
const DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema";
const having = (properties, more = {}) => ({ input: { type: "object", properties, ...more } });
const tuple = { type: "array", prefixItems: [{ type: "integer" }] };
const shared = (type) => having({ v: { type } }, { $id: "https://example.com/shared" });

const broker = sharedBroker({
  files: {
    ...lab(
      "lab",
      `plugin.definitions.reply = { outputSchemaJson: '{"properties": {"n": {"type": "integer"}}}' };
      plugin.tools.strict = () => void plugin.note("strict");
      plugin.definitions.strict = { inputSchemaJson: '{"additionalProperties": {"type": "integer"}}' };
      ${echoing({
        seven: having({ v: { ...tuple, items: [{ type: "string" }] } }, { $schema: DRAFT_7 }),
        twenty: having({ v: tuple }, { $schema: DRAFT_2020 }),
        unlabelled: having({ v: { ...tuple, items: [{ type: "boolean" }] } }),
        alien: having({}, { $schema: "https://example.com/dialect" }),
        nested: having({ v: { pattern: "^(a+)+$" } }),
        lookahead: having({ v: { pattern: "^(?=.*a)(a+)+$" } }),
        twin: shared("boolean"),
        defaults: {
          inputSchemaJson: `{"properties": {"big": {"default": 9007199254740993}, "price": {"default": 1.10},
            "count": {"type": "integer", "default": null}}}`,
        },
      })}`,
    ),
    ...rawPlugin("ids", echoing({ a: shared("integer"), b: shared("string") })),
    "plugins/broken/plugin.yaml": "command: [./absent]",
  },
});

const callText = async (tool, inputJson) => (await broker.tools.callTool({ tool, inputJson })).outputJson;
const accepts = (tool, v) =>
  broker.call(tool, { v }).then(
    () => true,
    (error) => (error.reason === "INVALID_INPUT" ? false : Promise.reject(error)),
  );

const ways = {
  CallTool: (call) => failureOf(broker.tools.callTool(call)),
  StreamTool: (call) =>
    failureOf(
      (async () => {
        for await (const _event of broker.tools.streamTool(call));
      })(),
    ),
  Pipeline: (call) => {
    const line = pipeline(broker.tools);
    line.send(1, call);
    return line.answer(1);
  },
};
const deep = JSON.parse(`${'{"a":'.repeat(129)}1${"}".repeat(129)}`);

test.for([
  [request("lab.ecco"), Code.NotFound, "TOOL_NOT_FOUND", false, "nearest ids are lab.echo"],
  [request("lab.strict", { a: "1" }), Code.InvalidArgument, "INVALID_INPUT", false, "/a: must be integer"],
  [{ tool: "lab.echo", inputJson: "{" }, Code.InvalidArgument, "INVALID_INPUT", false, "not valid JSON"],
  [request("lab.echo", []), Code.InvalidArgument, "INVALID_INPUT", false, "must be a JSON object"],
  [
    { tool: "lab.echo", inputJson: '{"a":{"k":1,"\\u006b":2}}' },
    Code.InvalidArgument,
    "INVALID_INPUT",
    false,
    "/a/k",
  ],
  [
    request("lab.echo", {}, { thinkingMode: "x".repeat(65) }),
    Code.InvalidArgument,
    "INVALID_REQUEST",
    false,
    "64",
  ],
  [request("lab.echo", {}, { stackId: "nowhere" }), Code.NotFound, "STACK_NOT_FOUND", false, "nowhere"],
  [request("lab.fail", { message: "oops" }), Code.Unknown, "TOOL_FAILED", true, "oops"],
  [request("lab.fail", { code: 99 }), Code.Unknown, "TOOL_FAILED", true, "The tool failed"],
  [
    request("lab.fail", { code: 5, reason: "TOOL_NOT_FOUND", message: "no" }),
    Code.NotFound,
    "TOOL_FAILED",
    true,
    "no",
  ],
  [
    request("lab.reply", { text: '{"n":"1"}' }),
    Code.Internal,
    "INVALID_OUTPUT",
    true,
    "lab.reply gave a bad output: /n",
  ],
  [request("lab.reply", { text: "[]" }), Code.Internal, "INVALID_OUTPUT", true, "must be a JSON object"],
  [request("lab.reply", { text: '{"n":1,"n":1}' }), Code.Internal, "INVALID_OUTPUT", true, "repeated"],
  [
    request("lab.send", { body: { case: "exitCode", value: 0 } }),
    Code.Internal,
    "PROTOCOL_VIOLATION",
    true,
    "exit_code",
  ],
  [request("broken.any"), Code.Unavailable, "PLUGIN_DOWN", false, "Plugin broken has failed: "],
  [request("lab.echo", deep), Code.ResourceExhausted, "JSON_TOO_DEEP", false, "limits.max_json_depth"],
  [
    request("lab.reply", { text: JSON.stringify(deep) }),
    Code.ResourceExhausted,
    "JSON_TOO_DEEP",
    true,
    "128",
  ],
  [request("lab.echo", {}, { timeoutMs: 0 }), Code.DeadlineExceeded, "DEADLINE_EXCEEDED", false, "0 ms"],
  [
    request("lab.hold", { key: "none" }, { timeoutMs: 30 }),
    Code.DeadlineExceeded,
    "DEADLINE_EXCEEDED",
    true,
    "30 ms",
  ],
])("every RPC gives the same failure: $2, $4", async ([call, code, reason, mayHaveRun, words]) => {
  for (const [name, way] of Object.entries(ways)) {
    expect(await way(call), name).toMatchObject({
      code,
      reason,
      mayHaveRun,
      message: expect.stringContaining(words),
    });
  }
});

test("bad input lists up to 20 violations, and the plugin never sees it", async () => {
  const input = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`k${index}`, "text"]));
  const { violations } = await failureOf(broker.call("lab.strict", input));
  expect(violations.map(({ path }) => path)).toEqual(
    Object.keys(input)
      .slice(0, 20)
      .map((key) => `/${key}`),
  );
  await broker.call("lab.strict", { k: 1 });
  expect(journal(broker, "lab").filter((event) => event === "strict")).toHaveLength(1);
});

test("a tool's own violations and details reach the caller", async () => {
  const failure = {
    code: 3,
    message: "bad",
    violations: [{ path: "/a", message: "odd" }],
    detailsJson: '{"a":1}',
  };
  for (const way of Object.values(ways))
    expect(await way(request("lab.fail", failure))).toMatchObject(failure);
});

test("a huge failure's trailers fit 4 KiB, and keep its code, reason and both ends", async () => {
  const call = request("lab.fail", {
    code: Code.Aborted,
    message: `first ${"😀é ".repeat(20_000)} last`,
    violations: Array(200).fill({ path: "/é".repeat(100), message: "no" }),
    detailsJson: JSON.stringify({ text: "x".repeat(50_000) }),
  });
  const { trailers } = await bareRpc(
    broker.address,
    "CallTool",
    encode(CallToolRequestSchema, call),
  ).finish();
  expect(trailers["grpc-message"].length + trailers["grpc-status-details-bin"].length).toBeLessThanOrEqual(
    4096,
  );
  expect(await ways.CallTool(call)).toMatchObject({
    code: Code.Aborted,
    reason: "TOOL_FAILED",
    message: expect.stringMatching(/^first .+….+ last$/),
  });
});

test("input travels unchanged, and numbers stay exact beside defaults", async () => {
  const text = '{ "id": 9007199254740993,\n"n": 1.0 }';
  expect(await callText("lab.echo", text)).toBe(text);
  expect(await callText("lab.echo", "")).toBe("{}");
  expect(await callText("lab.defaults", text)).toBe(
    '{"id":9007199254740993,"n":1.0,"big":9007199254740993,"price":1.10}',
  );
});

test("each schema is read in its own dialect, and an unknown one costs only its tool", async () => {
  for (const [tool, fitting] of Object.entries({ seven: "a", twenty: 1, unlabelled: true })) {
    for (const item of ["a", 1, true])
      expect(await accepts(`lab.${tool}`, [item]), tool).toBe(item === fitting);
  }
  expect(await failureOf(broker.call("lab.alien"))).toMatchObject({ reason: "TOOL_NOT_FOUND" });
  expect((await broker.plugin("lab")).warnings).toEqual([
    expect.stringMatching(/lab\.alien.*example\.com\/dialect/),
  ]);
});

test("tools that share a $id each use their own current schema", async () => {
  const fitting = async (tool) => {
    const values = [1, "a", true, null];
    const verdicts = await Promise.all(values.map((value) => accepts(tool, value)));
    return values.filter((_, index) => verdicts[index]);
  };
  const all = () => Promise.all(["ids.a", "ids.b", "lab.twin"].map(fitting));
  expect(await all()).toEqual([[1], ["a"], [true]]);
  broker.write(rawPlugin("ids", echoing({ a: shared("null"), b: shared("string") })));
  await reload(broker, "ids");
  expect(await all()).toEqual([[null], ["a"], [true]]);
});

test("a pattern that would backtrack for hours is refused, while other calls go on", async () => {
  const other = latch(broker);
  const open = broker.call("lab.hold", other);
  const v = `${"a".repeat(40)}!`;
  expect((await failureOf(broker.call("lab.nested", { v }))).message).toContain("must match pattern");
  expect((await failureOf(broker.call("lab.lookahead", { v }))).message).toContain(
    "could not be checked within",
  );
  expect([await accepts("lab.lookahead", "aa"), await accepts("lab.lookahead", "b")]).toEqual([true, false]);
  other.release();
  expect(await open).toEqual({ key: other.key });
});

test("a plugin's exit fails its open calls as ones that may have run, and new calls wait for it", async () => {
  expect(await failureOf(broker.call("ids.exit"))).toMatchObject({
    code: Code.Unavailable,
    reason: "PLUGIN_EXITED",
    mayHaveRun: true,
  });
  expect(await broker.call("ids.echo", { n: 1 })).toEqual({ n: 1 });
});
