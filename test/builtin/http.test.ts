import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { TestBroker } from "../support/broker.js";

const LIMIT = 100_000;
const broker = new TestBroker({
  builtins: true,
  config: { plugins: { builtin: { config: { http_max_response_bytes: LIMIT } } } },
});
const seen = [];
let respond: (response) => unknown;
/** Two ports are two origins. */
const servers = [0, 1].map(() =>
  createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await text(request) });
    const { searchParams } = new URL(url, here);
    if (!searchParams.has("to")) return respond(response);
    response.writeHead(Number(searchParams.get("status") ?? 302), { location: searchParams.get("to") }).end();
  }),
);
let here: string;
let there: string;

const request = (input) => broker.call("http.request", { url: here, ...input });
const failure = (code, part) => ({ code, message: expect.stringContaining(part) });
async function allow(list) {
  await broker.admin.setPluginConfig({ name: "builtin", key: "http_allow", valueJson: JSON.stringify(list) });
  // It answers after it has heard of the change.
  await broker.call("logic.conditional", { condition: true });
}

beforeAll(async () => {
  await Promise.all([
    broker.start(),
    ...servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")),
  ]);
  [here, there] = servers.map((server) => `http://127.0.0.1:${server.address().port}`);
});
beforeEach(async () => {
  seen.length = 0;
  respond = (response) => response.end("ok");
  await allow(["127.0.0.1"]);
});
afterAll(async () => {
  for (const server of servers) server.close().closeAllConnections();
  await broker.close();
});

test("JSON goes out and comes back with its numbers exact", async () => {
  const json = '{"id":9007199254740993,"price":1.10}';
  respond = (response) =>
    response
      .writeHead(201, { "Content-Type": "application/problem+json", "Set-Cookie": ["a=1", "b=2"] })
      .end(json);
  const inputJson = `{"url":"${here}","method":"POST","body":${json},"auth":{"type":"basic","username":"u","password":"é"}}`;
  const { outputJson } = await broker.tools.callTool({ tool: "http.request", inputJson });
  expect(outputJson).toContain(`"body":${json}`);
  expect(JSON.parse(outputJson)).toMatchObject({
    status: 201,
    success: true,
    headers: { "set-cookie": "a=1, b=2" },
  });
  expect(seen).toMatchObject([
    { body: json, headers: { "content-type": "application/json", authorization: "Basic dTrDqQ==" } },
  ]);
});

test("any status is a result, and a body is read as its type and response_type say", async () => {
  respond = (response) =>
    response.writeHead(404, { "content-type": "text/plain; charset=ISO-8859-1" }).end(Buffer.of(0xe9));
  expect(await request({})).toMatchObject({ status: 404, success: false, body: "é" });
  expect((await request({ response_type: "base64" })).body).toBe("6Q==");
  respond = (response) => response.writeHead(200, { "content-type": "application/json" }).end("[1]");
  expect((await request({ response_type: "text" })).body).toBe("[1]");
  expect((await request({ method: "HEAD" })).body).toBe("");
});

test.each([
  ["text/plain; charset=windows-1252", Buffer.of(0x80), "€"],
  ["text/csv; charset=iso-8859-1", Buffer.from("\ufeffé", "utf16le"), "é"],
  ["text/html", Buffer.from("<meta charset=iso-8859-1>K\xe4se", "latin1"), "<meta charset=iso-8859-1>Käse"],
  ["text/html; charset=utf-8", "<meta charset=iso-8859-1>Käse", "<meta charset=iso-8859-1>Käse"],
  ["application/rss+xml", "<meta charset=iso-8859-1>Käse", "<meta charset=iso-8859-1>Käse"],
  ["application/json", '"<meta charset=iso-8859-1>Käse"', "<meta charset=iso-8859-1>Käse"],
  ["text/plain", Buffer.of(0x61, 0xff), "a\ufffd"],
])("a body of %s is decoded as its BOM, header or page declares", async (type, bytes, body) => {
  respond = (response) => response.writeHead(200, { "content-type": type }).end(bytes);
  expect((await request({})).body).toBe(body);
});

test("status 407 is a result like any other", async () => {
  respond = (response) => response.writeHead(407, { "proxy-authenticate": "Basic" }).end("Who are you?");
  expect(await request({})).toMatchObject({
    status: 407,
    success: false,
    body: "Who are you?",
    headers: { "proxy-authenticate": "Basic" },
  });
});

test.each([
  ["utf8", "/wiki/Z%C3%BCrich"],
  ["latin1", "/wiki/Z%FCrich"],
])("a redirect to a path in raw %s is followed byte for byte", async (encoding, path) => {
  const head =
    "HTTP/1.1 302 Found\r\nLocation: /wiki/Zürich\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
  respond = (response) => (seen.length > 1 ? response.end("ok") : response.socket.end(head, encoding));
  expect((await request({})).url).toBe(here + path);
  expect(seen[1].url).toBe(path);
});

test("loopback is refused by address and by name until the operator allows it", async () => {
  const byName = here.replace("127.0.0.1", "localhost");
  expect((await request({ url: byName })).body).toBe("ok");
  await allow([]);
  for (const url of [here, byName]) {
    await expect(request({ url })).rejects.toMatchObject(failure(Code.PermissionDenied, "http_allow"));
  }
  expect(seen).toHaveLength(1);
});

test("a redirect's address is judged when it is dialled", async () => {
  respond = async (response) => {
    await allow([]);
    response.writeHead(302, { location: there }).end();
  };
  await expect(request({})).rejects.toMatchObject(failure(Code.PermissionDenied, "loopback"));
  expect(seen).toHaveLength(1);
});

test("credentials follow a redirect only within their origin", async () => {
  const headers = { Cookie: "c=1", "X-Api-Key": "k", Accept: "text/plain" };
  const url = `${here}/?to=${encodeURIComponent(`/?to=${there}/end`)}`;
  expect((await request({ url, headers, auth: { type: "bearer", token: "t" } })).url).toBe(`${there}/end`);
  expect(
    seen.map(({ headers }) => [headers.authorization, headers.cookie, headers["x-api-key"], headers.accept]),
  ).toEqual([
    ["Bearer t", "c=1", "k", "text/plain"],
    ["Bearer t", "c=1", "k", "text/plain"],
    [undefined, undefined, undefined, "text/plain"],
  ]);
});

test("a 307 repeats a POST, a 303 makes it a GET, and a loop ends", async () => {
  for (const status of [307, 303])
    await request({ url: `${here}/?to=/&status=${status}`, method: "POST", body: "x" });
  expect(seen.map(({ method, body }) => method + body)).toEqual(["POSTx", "POSTx", "POSTx", "GET"]);
  respond = (response) => response.writeHead(302, { location: "/" }).end();
  await expect(request({})).rejects.toMatchObject(failure(Code.ResourceExhausted, "10 redirects"));
});

test("the size limit counts bytes after decompression", async () => {
  const zipped = (bytes) => (response) =>
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("a".repeat(bytes)));
  respond = zipped(LIMIT);
  expect((await request({})).body).toHaveLength(LIMIT);
  respond = zipped(LIMIT + 1);
  await expect(request({})).rejects.toMatchObject(failure(Code.ResourceExhausted, "http_max_response_bytes"));
});

test("a server that stalls or hangs up gives a clear failure", async () => {
  for (respond of [() => {}, (response) => response.write("half")]) {
    await expect(request({ timeout: 0.2 })).rejects.toMatchObject(failure(Code.DeadlineExceeded, "0.2 s"));
  }
  respond = (response) => response.destroy();
  await expect(request({})).rejects.toMatchObject(
    failure(Code.Unavailable, `${here} failed: other side closed`),
  );
});

test.each([
  [{ headers: { "X-Note": "a\r\nX-Other: b" } }, 'The header "X-Note"'],
  [{ headers: { "Content-Length": "1" } }, "cannot be set"],
  [{ auth: { type: "bearer", token: "a\nb" } }, "line break"],
  [{ url: "no url" }, "http:// or https://"],
  [{ url: "data:,text" }, "http:// or https://"],
  [{ body: "x" }, "has no body"],
])("%j is refused before anything is sent", async (input, part) => {
  await expect(request(input)).rejects.toMatchObject(failure(Code.InvalidArgument, part));
  expect(seen).toEqual([]);
});
