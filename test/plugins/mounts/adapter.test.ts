import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { Code } from "#sdk/errors";
import { TENON, TestBroker } from "../../support/broker.js";
import { fixture, IMAGE } from "./server.js";

const command = [process.execPath, join(import.meta.dirname, "server.js")];
const KEY = "key-of-the-operator";
const SECRET = `\${secret:KEY}`;

const state = { grown: false, cancelled: 0 };
const modern = createMcpHandler(() => fixture(state, () => modern.notify.toolsChanged()), {
  legacy: "reject",
});
const serveModern = toNodeHandler(modern);
let session = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
let stream: SSEServerTransport;

const http = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const { url, method, headers } = request;
  if (headers.authorization !== `Bearer ${KEY}`) return response.writeHead(401).end();
  if (url === "/modern") return serveModern(request, response);
  if (url === "/session") return session.handleRequest(request, response);
  if (url.startsWith("/messages")) return stream.handlePostMessage(request, response);
  if (method !== "GET") return response.writeHead(405).end();
  stream = new SSEServerTransport("/messages", response);
  return fixture().connect(stream);
});

let broker: TestBroker;
let port: number;

beforeAll(async () => {
  await fixture().connect(session);
  await once(http.listen(0, "127.0.0.1"), "listening");
  port = http.address().port;
  const remote = (path) => ({
    url: `http://127.0.0.1:${port}/${path}`,
    headers: { Authorization: `Bearer ${SECRET}` },
  });
  const mounts = Object.entries({
    local: { command, env: { API_KEY: SECRET } },
    modern: { command: [...command, "modern"] },
    remote: remote("modern"),
    session: remote("session"),
    sse: remote("sse"),
  });
  broker = new TestBroker({
    env: { THE_KEY: KEY },
    files: Object.fromEntries(
      mounts.map(([name, mcp]) => [`plugins/${name}/plugin.yaml`, stringify({ mcp })]),
    ),
    config: {
      limits: { start_timeout: "100s", health_interval: "1h" },
      plugins: Object.fromEntries(mounts.map(([name]) => [name, { secrets: { KEY: { env: "THE_KEY" } } }])),
    },
  });
  await broker.start();
});

afterAll(async () => {
  await broker.close();
  http.close().closeAllConnections();
});

describe.each(["local", "modern", "remote", "session", "sse"])("%s", (name) => {
  test("lists every page, and loses only the tool with a bad schema", async () => {
    const { state, reason, tools, warnings, permissions } = await broker.plugin(name);
    expect({ state, reason }).toEqual({ state: "active", reason: "" });
    expect(permissions).toEqual(["local", "modern"].includes(name) ? [] : ["network"]);
    expect(tools).toHaveLength(9);
    expect(warnings).toEqual([expect.stringContaining(`${name}.broken was left out`)]);
  });

  test("keeps content beside structured output", async () => {
    expect(await broker.call(`${name}.picture`)).toEqual({ width: 1, _content: [IMAGE] });
  });

  test("passes progress on, and cancellation back", async () => {
    const cancel = new AbortController();
    const events = broker.tools.streamTool({ tool: `${name}.wait` }, { signal: cancel.signal });
    const { value } = await events[Symbol.asyncIterator]().next();
    expect(value.body.value).toMatchObject({ done: 1, total: 4, message: "begun" });
    cancel.abort();
    await expect.poll(async () => (await broker.call(`${name}.cancelled`)).text).toBe("1");
  });

  test("follows a change of the list", async () => {
    await broker.call(`${name}.grow`);
    await expect.poll(async () => (await broker.plugin(name)).tools).toContain(`${name}.grown`);
  });
});

test("a secret reaches the server's environment, and the way to the broker does not", async () => {
  const { env } = await broker.call("local.env");
  expect(env.API_KEY).toBe(KEY);
  expect(Object.keys(env).filter((key) => /TENON|THE_KEY/.test(key))).toEqual([]);
  expect((await broker.cli(["plugin", "logs", "local"])).stdout).toContain("fixture starts with [secret]");
});

test("an output that is not an object goes under result", async () => {
  expect(await broker.call("modern.primes")).toMatchObject({ result: [2, 3] });
});

test("an odd name is adapted, and keeps its annotations", async () => {
  const tool = (await broker.plugin("local")).tools.find((id) =>
    /^local\.say_hello_now_[0-9a-f]{8}$/.test(id),
  );
  expect((await broker.call(tool)).text).toBe("hello");
  const { tools } = await broker.tools.listTools({});
  expect(tools.find(({ id }) => id === tool).definition).toMatchObject({ title: "Hello", readOnly: true });
});

test("input is checked as 2020-12, and output is checked too", async () => {
  await expect(broker.call("local.pair", { pair: [1] })).rejects.toMatchObject({ reason: "INVALID_INPUT" });
  await expect(broker.call("local.picture", { width: "x" })).rejects.toMatchObject({
    reason: "INVALID_OUTPUT",
  });
});

test("an integer that would be rounded is refused", async () => {
  const call = broker.tools.callTool({ tool: "local.pair", inputJson: '{"id":9007199254740993}' });
  await expect(call).rejects.toMatchObject({ code: Code.InvalidArgument });
});

test("images and failures survive the trip from MCP to MCP", async () => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [TENON, "mcp"], env: broker.env }),
  );
  onTestFinished(() => client.close());
  expect(await client.callTool({ name: "local__picture" })).toEqual({
    content: [IMAGE],
    structuredContent: { width: 1 },
  });
  expect(await client.callTool({ name: "local__pair" })).toEqual({
    content: [{ type: "text", text: "fine" }],
  });
  expect(await client.callTool({ name: "local__fail" })).toMatchObject({
    isError: true,
    content: [{ type: "text", text: "no luck" }, IMAGE],
  });
});

test("a remote server that vanishes fails its calls, and serves them again as soon as it is back", async () => {
  const names = ["remote", "session", "sse"];
  const open = broker.tools.streamTool({ tool: "session.wait" })[Symbol.asyncIterator]();
  await open.next();
  http.close().closeAllConnections();
  await expect(open.next()).rejects.toMatchObject({ code: Code.Unavailable });
  for (const name of names)
    await expect(broker.call(`${name}.pair`)).rejects.toMatchObject({ code: Code.Unavailable });

  const renew = () => {
    session = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "two", onsessionclosed: renew });
    return fixture().connect(session);
  };
  await renew();
  await once(http.listen(port, "127.0.0.1"), "listening");
  for (const name of names) {
    expect((await broker.call(`${name}.pair`)).text).toBe("fine");
    expect(await broker.plugin(name)).toMatchObject({ state: "active", restarts: 0 });
  }
});
