import { type DescService, fromJson, toJson } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { StructSchema } from "@bufbuild/protobuf/wkt";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { AuditService } from "#gen/audit";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { Code, toFailure } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { DECODE_INPUT } from "../../../broker/api/typed/tasks.js";
import { MAX_INLINE_STEPS, OVER_BUDGET, withinBudget } from "../../../broker/base/step-budget.js";
import { mapSchema } from "../../../broker/base/typed/mapping.js";
import { bareRpc } from "../../support/bare-client.js";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { reflect, reflectedService, typedServices } from "../../support/reflection.js";
import { compiledByBuf, schemaPlugin } from "./support.js";

const string = { type: "string" };
const strings = { type: "array", items: string };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const giving = (output) => ({ input: object({ json: string }), output });

/** Each of these definitions is made of two others, in ways that come to a million messages. */
const COMBINING = Object.fromEntries(
  Array.from({ length: 20 }, (_, index) => {
    const at = (step) => ({ $ref: `#/$defs/d${(index + step) % 20}` });
    return [
      `d${index}`,
      object({ a: at(1), b: index === 0 ? { allOf: [at(0), at(1)] } : at(index === 1 ? 0 : 1) }),
    ];
  }),
);

const TOOLS = {
  add: {
    description: "Put a book on the shelf.",
    input: object(
      {
        title: { ...string, minLength: 1, description: "As on its cover." },
        copies: { type: "integer", default: 1 },
        price: { type: "number" },
        cover: { ...string, contentEncoding: "base64" },
        authors: strings,
        tags: strings,
        labels: { ...strings, default: [] },
        note: { type: ["string", "null"] },
        series: { anyOf: [string, { type: "null" }], default: null },
        "shelf-mark": { type: ["string", "integer"] },
        sequel: { $ref: "#" },
      },
      { required: ["title", "authors"], additionalProperties: false },
    ),
  },
  give: giving(
    object({ count: { type: "integer" }, data: { ...string, contentEncoding: "base64" }, any: {} }),
  ),
  anything: {},
  guarded: { minTrust: 0.9, input: object({ secret: string }) },
  tangled: { input: { $ref: "#/$defs/d0", $defs: COMBINING } },
};

const broker = new TestBroker({
  args: ["--listen", "127.0.0.1:0"],
  config: { limits: { max_payload_bytes: 4_000_000 } },
  files: {
    ...schemaPlugin("shelf", TOOLS),
    ...schemaPlugin("changing", { edit: {} }),
    ...rawPlugin(
      "raw",
      "plugin.tools.context = (_, { context }) => context; plugin.tools.fail = () => { throw { code: 5, message: 'No such book' } };",
    ),
  },
});
let shelf: DescService;
let tcp: string;

beforeAll(async () => {
  await broker.start();
  shelf = await reflectedService(broker.address, "Shelf");
  tcp = (await broker.admin.getStatus({})).listenAddress;
});
afterAll(() => broker.close());

const token = async (name, request = {}) =>
  (await broker.stub(TokenService).createToken({ name, ...request })).value;

/** Calls with protobuf's JSON form of the request, as grpcurl does. */
async function call(method, request, channel = broker) {
  const response = await channel
    .stub(method.parent)
    [method.localName](fromJson(method.input, request, { recursionLimit: 999 }));
  return toJson(method.output, response);
}
const received = async (method, request) => JSON.parse((await call(method, request)).received);

function client(address, value) {
  const channel = new Channel(address, { token: value });
  onTestFinished(() => channel.close());
  return channel;
}

describe("the mapping", () => {
  test("is printed with descriptions, and its numbers are those that were released", async () => {
    const { stdout } = await broker.cli(["tools", "--proto", "shelf.add"]);
    await expect(stdout).toMatchFileSnapshot("shelf.proto.txt");
  });

  test("keeps presence", async () => {
    const least = { title: "Emma", authors: [], labels: [], series: null };
    expect(await received(shelf.method.add, { title: "Emma" })).toEqual({ ...least, copies: 1 });
    expect(await received(shelf.method.add, { title: "Emma", copies: 0, tags: {}, note: {} })).toEqual({
      ...least,
      copies: 0,
      tags: [],
      note: null,
    });
  });

  test("keeps every digit of an integer, however JSON spells it", async () => {
    const { received } = await call(shelf.method.add, { title: "Emma", copies: "9223372036854775807" });
    expect(received).toContain('"copies":9223372036854775807');
    for (const [literal, count] of [
      ["-9007199254740993", "-9007199254740993"],
      ["1.0", "1"],
      ["12e3", "12000"],
    ])
      expect(await call(shelf.method.give, { json: `{"count": ${literal}}` })).toEqual({ count });
  });

  test("gives an output's content blocks and undeclared properties", async () => {
    const output = { more: [1], _content: [{ type: "text", text: "hi" }] };
    expect(await call(shelf.method.give, { json: JSON.stringify(output) })).toEqual({
      additional_properties: { more: [1] },
      _content: output._content,
    });
  });

  test("takes a Struct for a tool with no schema, or with one that is too complex", async () => {
    for (const method of [shelf.method.anything, shelf.method.tangled]) {
      expect(method.input.typeName).toBe(StructSchema.typeName);
      expect(await received(method, { a: { b: {} } })).toEqual({ a: { b: {} } });
    }
  });

  test("allows a short schema the time that giving up on it takes", () => {
    const allowance = ({ input }) =>
      Math.round(DECODE_INPUT.allowance({ schema: { json: JSON.stringify(input) }, bytes: [] }));
    expect([allowance(TOOLS.give), allowance(TOOLS.tangled)]).toEqual([1, 7]);
  });

  test("carries inputs and outputs that are too large for the event loop", async () => {
    const authors = Array.from({ length: 50_000 }, (_, index) => `Author ${index}`);
    expect((await received(shelf.method.add, { title: "Many", authors })).authors).toEqual(authors);
    expect((await call(shelf.method.give, { json: JSON.stringify({ any: authors }) })).any).toEqual(authors);
  });

  test.each([
    ['{"count": 9223372036854775808}', "/count: is outside the range of int64"],
    ['{"data": "not base64!"}', "/data: is not base64"],
    ['{"any": [1e999]}', "/any/0: is not a finite double"],
  ])("fails for the output %s, which it cannot carry", async (json, cause) => {
    expect(await failureOf(call(shelf.method.give, { json }))).toMatchObject({
      reason: "INVALID_OUTPUT",
      mayHaveRun: true,
      message: `shelf.give gave an output that only CallTool can carry: ${cause}`,
    });
  });

  test("refuses what JSON cannot hold", async () => {
    expect(await failureOf(call(shelf.method.add, { title: "Emma", price: "NaN" }))).toMatchObject({
      reason: "INVALID_INPUT",
      violations: [{ path: "/price", message: "is not a finite double" }],
    });
    const noKind = await failureOf(broker.stub(shelf).add({ title: "Emma", shelfMark: {} }));
    expect(noKind.violations).toMatchObject([{ path: "/shelf-mark" }]);
  });

  test("refuses an input past a limit", async () => {
    let deep = { title: "Last" };
    for (let level = 0; level < 400; level++) deep = { title: "Next", sequel: deep };
    expect(await failureOf(call(shelf.method.add, deep))).toMatchObject({ reason: "JSON_TOO_DEEP" });
    const cover = new Uint8Array(3_100_000);
    expect((await failureOf(broker.stub(shelf).add({ title: "Big", cover }))).message).toContain(
      "limits.max_payload_bytes",
    );
    const many = { list: Array(200_001).fill(null) };
    expect((await failureOf(call(shelf.method.anything, many))).message).toContain(
      "may hold 200000 messages",
    );
  });
});

describe("a client that was generated earlier", () => {
  /** Gives the tool this input schema, and the method that a client generated now would have. */
  async function generatedFor(input) {
    broker.write(schemaPlugin("changing", { edit: { input } }));
    for await (const _ of broker.admin.reloadPlugin({ name: "changing" }));
    return (await reflectedService(broker.address, "Changing")).method.edit;
  }

  test("works once the schema has gained and reordered properties", async () => {
    const old = await generatedFor(
      object({ title: string, author: object({ name: string }), about: { type: "object" } }),
    );
    await generatedFor(
      object({
        year: { type: "integer" },
        about: object({ era: string }),
        author: object({ born: string, name: string }),
        title: string,
      }),
    );
    const input = { title: "Emma", author: { name: "Austen" }, about: { era: "Regency" } };
    expect(await received(old, { ...input, additional_properties: { year: 1815 } })).toEqual({
      ...input,
      year: 1815,
    });
  });

  test("works once a tool that had no schema has one", async () => {
    const old = await generatedFor(undefined);
    await generatedFor(object({ title: string }, { additionalProperties: false }));
    expect(await received(old, { title: "Emma" })).toEqual({ title: "Emma" });
    expect(await failureOf(call(old, { titel: "Emma" }))).toMatchObject({ reason: "INVALID_INPUT" });
    const current = await generatedFor(object({ title: string }));
    expect(await received(old, { title: "Emma" })).toEqual({ title: "Emma" });
    const twice = await failureOf(call(current, { title: "Emma", additional_properties: { title: "Kim" } }));
    expect(twice.violations).toMatchObject([{ path: "/title" }]);
  });

  test.each([
    ["is gone", object({}), ""],
    ["has another type", object({ author: string }), ""],
    ["is gone from a nested object", object({ author: object({}) }), " in /author"],
    ["is gone from an object that now names none", object({ author: { type: "object" } }), " in /author"],
  ])("is refused a field that %s", async (_, input, where) => {
    const old = await generatedFor(object({ author: object({ name: string }) }));
    await generatedFor(input);
    expect(await failureOf(call(old, { author: { name: "Austen" } }))).toMatchObject({
      code: Code.InvalidArgument,
      reason: "UNKNOWN_FIELD",
      mayHaveRun: false,
      message: expect.stringMatching(
        `a field \\d+${where}, which changing.edit does not have.*generate the client again`,
      ),
    });
  });

  test("never writes to another field whose number collides with its own", async () => {
    const first = await generatedFor(object({ p1700: string }));
    const second = await generatedFor(object({ p2715: string }));
    expect(first.input.fields[0].number).toBe(second.input.fields[0].number);
    const both = await generatedFor(object({ p1700: string, p2715: string }));
    expect(await received(both, { p1700: "a", p2715: "b" })).toEqual({ p1700: "a", p2715: "b" });
    expect(await failureOf(call(first, { p1700: "a" }))).toMatchObject({ reason: "UNKNOWN_FIELD" });
    expect(await failureOf(call(second, { p2715: "b" }))).toMatchObject({ reason: "UNKNOWN_FIELD" });
  });
});

describe("a typed call", () => {
  const untypedProto = (rpcs) =>
    compiledByBuf(
      `syntax = "proto3"; package tenon.tools; import "google/protobuf/struct.proto";
      ${rpcs.map(([service, rpc]) => `service ${service} { rpc ${rpc}(google.protobuf.Struct) returns (google.protobuf.Struct); }`).join("\n")}`,
      broker.dir,
    );

  test("fails with the details that CallTool gives", async () => {
    const tools = {
      "shelf.add": "Shelf/Add",
      "raw.fail": "Raw/Fail",
      "shelv.add": "Shelv/Add",
      "changing.edi": "Changing/Edi",
    };
    const registry = untypedProto(Object.values(tools).map((name) => name.split("/")));
    const limited = client(tcp, await token("limited", { tools: ["changing.*"] }));
    for (const channel of [broker, limited]) {
      for (const [tool, name] of Object.entries(tools)) {
        const [method] = registry.getService(`tenon.tools.${name.split("/")[0]}`).methods;
        const inputJson = tool === "shelf.add" ? '{"authors": []}' : "{}";
        const expected = await failureOf(channel.stub(ToolService).callTool({ tool, inputJson }));
        expect(toFailure(await failureOf(call(method, {}, channel)))).toEqual(toFailure(expected));
      }
    }
  });

  test("is refused for trust before its input is read, and the refusal is audited", async () => {
    const channel = client(tcp, await token("doubted"));
    const stranger = { ...shelf.method.guarded, input: shelf.method.add.input, parent: undefined };
    stranger.parent = { ...shelf, methods: [stranger] };
    expect(await failureOf(call(stranger, { title: "Unknown here" }, channel))).toMatchObject({
      reason: "TRUST_TOO_LOW",
    });
    const { records } = await broker.stub(AuditService).listAuditRecords({ principal: "client:doubted" });
    expect(records).toMatchObject([
      { action: "CallTool", outcome: "TRUST_TOO_LOW", details: { tool: "shelf.guarded" } },
    ]);
  });

  const bare = (path, bytes, headers = {}) =>
    bareRpc(broker.address, "", bytes, { ":path": `/tenon.tools.${path}`, ...headers }).finish();

  test("takes its stack, timeout and thinking mode from metadata", async () => {
    await broker.stub(StackService).createStack({ id: "other" });
    const headers = { "tenon-stack": "other", "tenon-thinking-mode": "slowly" };
    expect((await bare("Raw/Context", new Uint8Array(), headers)).body).toMatch(
      /other.*slowly|slowly.*other/s,
    );
    const late = await bare("Raw/Wait", new Uint8Array(), { "tenon-timeout-ms": "20" });
    expect(late.trailers["grpc-status"]).toBe(`${Code.DeadlineExceeded}`);
    const wrong = await bare("Raw/Echo", new Uint8Array(), { "tenon-timeout-ms": "5s" });
    expect(decodeURI(wrong.trailers["grpc-message"])).toContain("tenon-timeout-ms must be");
  });

  test("of bytes that are no message, or of a name that no tool can have, is refused", async () => {
    const { trailers } = await bare("Raw/Echo", Uint8Array.of(0x0a, 0x7f));
    expect(decodeURI(trailers["grpc-message"])).toContain("The request is not an input of raw.echo");
    expect((await bare("Raw/echo", new Uint8Array())).trailers["grpc-status"]).toBe(`${Code.Unimplemented}`);
  });
});

describe("reflection", () => {
  test.each(["v1", "v1alpha"])("%s shows a token only the tools that it may call", async (version) => {
    const options = { version, token: await token("reader", { tools: ["shelf.a*", "shelf.guarded"] }) };
    for (const address of [tcp, broker.address]) {
      expect(await typedServices(address, options)).toEqual(["tenon.tools.Shelf"]);
      const { methods, file } = await reflectedService(address, "Shelf", options);
      expect(methods.map(({ name }) => name)).toEqual(["Add", "Anything"]);
      expect(file.proto.sourceCodeInfo.location.map(({ leadingComments }) => leadingComments)).toEqual(
        expect.arrayContaining([
          " Put a book on the shelf.\n\n Tool: shelf.add\n",
          " As on its cover.\n Required.\n",
        ]),
      );
      expect(await reflectedService(address, "Raw", options)).toBeUndefined();
    }
  });

  test("shows no tools without a good token on the plugins' socket, where it still answers", async () => {
    const { env } = await broker.call("raw.info");
    for (const options of [{}, { token: "wrong" }])
      expect(await typedServices(env.TENON_ADDRESS, options)).toEqual([]);
  });

  test.each([
    { fileByFilename: "tenon/tools/Shelf.proto" },
    { fileByFilename: "google/protobuf/struct.proto" },
    { fileContainingSymbol: "tenon.tools.Shelf.Add" },
    { fileContainingSymbol: "tenon.tools.Shelf_AddRequest.StringList" },
    { fileContainingSymbol: "tenon.v1.Failure" },
  ])("finds the file for %j", async (request) => {
    expect(await reflect(broker.address, request)).toHaveProperty("fileDescriptorResponse");
  });

  test("follows plugins as they go and come", async () => {
    await broker.admin.unloadPlugin({ name: "changing" });
    expect(await typedServices(broker.address)).toEqual(["tenon.tools.Raw", "tenon.tools.Shelf"]);
    for await (const _ of broker.admin.loadPlugin({ name: "changing" }));
    expect(await typedServices(broker.address)).toContain("tenon.tools.Changing");
  });
});

test.each([
  [["--proto", "shelv.*"], 'No tool matches "shelv.*"'],
  [["--proto", "--types"], "cannot be used with"],
  [["shelf.add", "shelf.give"], "only --proto and --types take several ids"],
])("tenon tools %j is refused", async (args, cause) => {
  const { code, stdout, stderr } = await broker.cli(["tools", ...args]);
  expect({ failed: code !== 0, stdout }).toEqual({ failed: true, stdout: "" });
  expect(stderr).toContain(cause);
});

test("a request whose repeated Struct would be merged over and over is left to a thread", () => {
  const schema = { json: JSON.stringify(object({ about: { type: "object" } })) };
  const [{ number }] = mapSchema(schema.json, "input", "Request").root.fields;
  const once = new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(new Uint8Array()).finish();
  const inline = (bytes) =>
    withinBudget(MAX_INLINE_STEPS, DECODE_INPUT.run, {
      toolId: "a.b",
      schema,
      bytes,
      maxJsonDepth: 9,
      maxPayloadBytes: 99,
    });
  expect([inline(once), inline(Buffer.concat([once, once]))]).toEqual(['{"about":{}}', OVER_BUDGET]);
});
