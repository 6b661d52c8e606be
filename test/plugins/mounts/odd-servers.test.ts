import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { Code } from "#sdk/errors";
import { deferred } from "../../../broker/base/waiting.js";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const TOOLS = [
  { name: "echo", inputSchema: { type: "object" }, description: null, annotations: null, outputSchema: null },
  { name: "nulls", inputSchema: object({ default: { type: "string", title: null } }, { required: null }) },
  { name: "empty", inputSchema: {} },
  { name: "none" },
  { name: "union", inputSchema: { anyOf: [{ required: ["a"] }, { required: ["b"] }] } },
  {
    name: "hinted",
    inputSchema: {},
    icons: "none",
    annotations: { destructiveHint: true, readOnlyHint: "no" },
  },
  { name: "scalar", inputSchema: { type: "string" } },
  { description: "It has no name" },
  {
    name: "python",
    inputSchema: object({
      name: { type: "string", pattern: "^(?P<all>\\w+)\\Z" },
      either: {
        oneOf: [
          { type: "string", format: "date" },
          { type: "string", format: "email" },
        ],
      },
    }),
    outputSchema: object({ at: { type: "string", format: "date-time" } }),
  },
];

/** A 2025 server over HTTP that is written by hand, as many are. The path says how it meets an unknown method. */
const state = { sessions: 0, ended: new Set(), limit: undefined, requests: [], held: undefined };
const http = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method, params } = await json(request);
  const answer = (result, headers = {}) =>
    response
      .writeHead(200, { "content-type": "application/json", ...headers })
      .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  if (request.url === "/main") {
    state.requests.push({ method, atMs: Date.now() });
    const { limit } = state;
    if (limit?.method === method) {
      state.limit = undefined;
      return response.writeHead(429, { "retry-after": limit.retryAfter }).end();
    }
    const session = request.headers["mcp-session-id"];
    const error = { code: -32001, message: "Session not found" };
    if (state.ended.has(session))
      return response.writeHead(404).end(JSON.stringify({ jsonrpc: "2.0", id, error }));
  }
  if (id === undefined) return response.writeHead(202).end();
  switch (method) {
    case "initialize": {
      const capabilities = { tools: {}, resources: {}, prompts: null };
      const result = {
        protocolVersion: "2025-03-26",
        capabilities,
        serverInfo: { name: "odd", version: "1" },
      };
      return answer(
        { ...result, instructions: null },
        { "mcp-session-id": `${request.url}${++state.sessions}` },
      );
    }
    case "tools/list":
      return answer({ tools: TOOLS, nextCursor: null });
    case "tools/call":
      if (params.arguments.isHeld) {
        state.held.begun.resolve();
        await state.held.over.promise;
      }
      if (params.arguments.type) {
        const message = JSON.stringify({
          jsonrpc: "2.0",
          id,
          error: null,
          result: { _meta: null, structuredContent: { result: null } },
        });
        const isJson = params.arguments.type === "application/json";
        return response
          .writeHead(200, { "content-type": params.arguments.type })
          .end(isJson ? message : `data: ${message}\r\n\r\n`);
      }
      if (params.arguments.isCut)
        return response.writeHead(200, { "content-type": "text/event-stream" }).end();
      return answer(params.arguments.result ?? { content: [{ type: "text", text: "fine" }] });
    default:
      return response.writeHead(request.url === "/empty" ? 200 : 500).end();
  }
});

const ON_STDIO = `
import { createInterface } from "node:readline";
const RESULTS = {
  initialize: { protocolVersion: "2024-11-05", capabilities: { tools: {} }, serverInfo: { name: "odd", version: "1" } },
  "tools/list": { tools: [{ name: "echo" }] },
  "tools/call": { content: [{ type: "text", text: "a\\u2028b" }] },
};
console.log("Welcome!");
for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  const result = { ...RESULTS[method], _meta: null };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error: null }) + "\\r");
}`;

let broker: TestBroker;

beforeAll(async () => {
  await once(http.listen(0, "127.0.0.1"), "listening");
  const manifest = (name) => stringify({ mcp: { url: `http://127.0.0.1:${http.address().port}/${name}` } });
  broker = await new TestBroker({
    files: {
      "plugins/local/plugin.yaml": stringify({ mcp: { command: [process.execPath, "server.mjs"] } }),
      "plugins/local/server.mjs": ON_STDIO,
      "plugins/main/plugin.yaml": manifest("main"),
      "plugins/empty/plugin.yaml": manifest("empty"),
    },
    config: { limits: { start_timeout: "100s", health_interval: "1h" } },
  }).start();
});

afterAll(async () => {
  await broker.close();
  http.close().closeAllConnections();
});

/** Starts a call that the server answers only when it is told to. */
async function heldCall() {
  state.held = { begun: deferred(), over: deferred() };
  const { begun, over } = state.held;
  const output = broker.call("main.echo", { isHeld: true });
  await begun.promise;
  return () => {
    over.resolve();
    return output;
  };
}

const endSessions = () => {
  for (let session = 1; session <= state.sessions; session++) state.ended.add(`/main${session}`);
};

test.each(["main", "empty"])("%s mounts, and an odd tool costs at most itself", async (name) => {
  const { state, tools, warnings } = await broker.plugin(name);
  expect({ state, warnings }).toEqual({ state: "active", warnings: [] });
  const names = ["echo", "empty", "hinted", "none", "nulls", "python", "resources/read", "union"];
  expect(tools).toEqual(names.map((tool) => `${name}.${tool}`));
  const leftOut = async () => {
    const lines = [];
    for await (const batch of broker.admin.readPluginLog({ name })) lines.push(...batch.lines);
    return lines.filter((line) => line.includes("left out"));
  };
  await expect
    .poll(leftOut)
    .toEqual([
      expect.stringMatching(/The tool scalar is left out: its input is no object$/),
      expect.stringMatching(/A tool is left out: it has no name$/),
    ]);
});

test("what is left of an odd tool still counts", async () => {
  expect((await broker.call("main.union", { a: 1 })).text).toBe("fine");
  for (const [tool, input] of [
    ["union", {}],
    ["nulls", { default: 1 }],
    ["python", { name: 1 }],
  ])
    await expect(broker.call(`main.${tool}`, input)).rejects.toMatchObject({ reason: "INVALID_INPUT" });
  expect((await broker.tools.listTools({ id: "main.hinted" })).tools[0].definition.destructive).toBe(true);
});

test("a server judges its own formats and patterns", async () => {
  const result = { structuredContent: { at: "2026-03-01T08:15:00" } };
  const input = { name: "Müller", either: "2026-03-01", result };
  expect(await broker.call("main.python", input)).toMatchObject(result.structuredContent);
});

test.each([
  [
    { content: [], structuredContent: [1, 2] },
    { result: [1, 2], _content: [] },
  ],
  [
    { content: null, structuredContent: { a: null }, isError: null },
    { a: null, _content: [] },
  ],
  [
    { content: [{ type: "text", text: "Hi", annotations: null }], structuredContent: null },
    { text: "Hi", _content: [{ type: "text", text: "Hi" }] },
  ],
  [
    { content: [{ type: "json", json: 1 }] },
    { text: '{"type":"json","json":1}', _content: [{ type: "text", text: '{"type":"json","json":1}' }] },
  ],
])("the result %j is not lost", async (result, output) => {
  expect(await broker.call("main.echo", { result })).toEqual(output);
});

test.each(["application/json", "text/event-stream"])(
  "nulls in the envelope of %s are absent",
  async (type) => {
    expect(await broker.call("main.echo", { type })).toEqual({ result: null, _content: [] });
  },
);

test("a server on stdio may print a banner, and write nulls in its envelopes", async () => {
  expect((await broker.call("local.echo")).text).toBe("a\u2028b");
});

test("a call whose stream ends with no answer fails, and is not sent again", async () => {
  state.requests = [];
  const failure = await failureOf(broker.call("main.echo", { isCut: true }));
  expect(failure).toMatchObject({
    code: Code.Unavailable,
    message: expect.stringContaining("before it answered"),
  });
  expect(state.requests.filter(({ method }) => method === "tools/call")).toHaveLength(1);
});

test("an ended session goes unnoticed, however often, and costs no running call", async () => {
  const finish = await heldCall();
  for (let round = 0; round < 6; round++) {
    endSessions();
    const outputs = await Promise.all([1, 2, 3].map(() => broker.call("main.echo")));
    expect(outputs.map(({ text }) => text)).toEqual(["fine", "fine", "fine"]);
  }
  expect((await finish()).text).toBe("fine");
  expect(await broker.plugin("main")).toMatchObject({ state: "active", restarts: 0 });
});

test("a refused ping costs no running call, and a refused call is sent again after Retry-After", async () => {
  const finish = await heldCall();
  state.limit = { method: "ping", retryAfter: "1" };
  await expect.poll(() => broker.admin.getStatus({}).then(() => state.limit)).toBeUndefined();
  expect((await finish()).text).toBe("fine");

  state.requests = [];
  state.limit = { method: "tools/call", retryAfter: "1" };
  expect((await broker.call("main.echo")).text).toBe("fine");
  const [refused, served] = state.requests.filter(({ method }) => method === "tools/call");
  expect(served.atMs - refused.atMs).toBeGreaterThanOrEqual(1000);
  expect(await broker.plugin("main")).toMatchObject({ state: "active", restarts: 0 });
});

test("a pause that would outlast a call fails it at once, and the server is left alone", async () => {
  state.limit = { method: "tools/call", retryAfter: new Date(Date.now() + 3_600_000).toUTCString() };
  const refusal = {
    code: Code.ResourceExhausted,
    message: expect.stringMatching(/takes no request for \d{4} s/),
  };
  expect(await failureOf(broker.call("main.echo"))).toMatchObject(refusal);
  state.requests = [];
  expect(await failureOf(broker.call("main.echo"))).toMatchObject(refusal);
  expect(state.requests.filter(({ method }) => method === "tools/call")).toEqual([]);
});
