import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HttpBroker, INITIALIZE } from "./support.js";

const broker = new HttpBroker({
  config: {
    limits: { max_payload_bytes: 100_000, max_mcp_sessions: 2 },
    mcp: { allowed_hosts: ["Tools.Example"], allowed_origins: ["https://App.example:443/"] },
  },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const WAIT = { name: "probe__wait", _meta: { progressToken: "p" } };
const waiting = () => expect.poll(async () => (await broker.call("probe.waiting")).waiting);

test("the address is logged and shown in status", async () => {
  expect(broker.url).toMatch(/^http:\/\/127\.0\.0\.1:[1-9]\d*\/mcp$/);
  expect(broker.log).toContainEqual(expect.objectContaining({ msg: "mcp_listening", url: broker.url }));
  expect((await broker.cli(["status"])).stdout).toContain(broker.url);
});

describe("the guards", () => {
  let auth: object;
  beforeAll(async () => {
    auth = await broker.bearer("guarded");
  });

  test.each([
    [{ host: "localhost:1" }, 200],
    [{ host: "[::1]:1" }, 200],
    [{ host: "tools.EXAMPLE" }, 200],
    [{ host: "other.example" }, 403],
    [{ host: "localhost.other.example" }, 403],
    [{ host: "other.example@localhost" }, 403],
    [{ host: "other.example", origin: "http://other.example" }, 403],
    [{ origin: "https://app.example" }, 200],
    [{ origin: "http://app.example" }, 403],
    [{ origin: "http://localhost:1" }, 403],
    [{ origin: "null" }, 403],
    [{ authorization: "Bearer wrong" }, 401],
    [{ authorization: "" }, 401],
    [{ "content-type": "text/plain" }, 415],
    [{ accept: "text/html" }, 406],
  ])("%j gives %i", async (headers, status) => {
    expect((await broker.send(INITIALIZE, { ...auth, ...headers })).status).toBe(status);
  });

  test.each(["POST", "GET", "DELETE"])("%s needs a token", async (method) => {
    const { status, headers } = await broker.send(undefined, {}, { method });
    expect([status, headers["www-authenticate"]]).toEqual([401, 'Bearer realm="tenon"']);
  });

  test("an allowed page passes its preflight", async () => {
    const asked = { origin: "https://app.example", "access-control-request-headers": "authorization" };
    expect((await broker.send(undefined, asked, { method: "OPTIONS" })).headers).toMatchObject({
      "access-control-allow-origin": "https://app.example",
      "access-control-allow-headers": "authorization",
    });
  });

  test.each([{}, { "transfer-encoding": "chunked" }])("a large body is refused with %j", async (headers) => {
    const response = await broker.send(" ".repeat(2_000_000), { ...auth, ...headers });
    expect(response.status).toBe(413);
    expect(await response.text()).toContain("limits.max_payload_bytes");
  });

  test.each(["", "{", "null", "[]", "7", '{"jsonrpc":"2.0"}', `${"[".repeat(50_000)}${"]".repeat(50_000)}`])(
    "malformed body %# gives 400",
    async (body) => expect((await broker.send(body, auth)).status).toBe(400),
  );

  test.each([
    ["/other", 404],
    ["?tool=probe.*", 400],
    ["?tools=", 400],
    ["?names=short", 400],
  ])("/mcp%s gives %i", async (suffix, status) => {
    expect((await broker.send(INITIALIZE, auth, { suffix })).status).toBe(status);
  });
});

describe.each(["2025", "2026"] as const)("a %s client", (era) => {
  let count = 0;
  async function connect({ suffix = "", ...token } = {}) {
    const name = `c${era}-${count++}`;
    return { name, ...(await broker.connect(era, await broker.bearer(name, token), suffix)) };
  }

  test("calls as its token's principal", async () => {
    const { name, answer } = await connect();
    const { result } = await answer("tools/call", { name: "probe__whoami" });
    expect(result.structuredContent).toEqual({ caller: `client:${name}` });
  });

  test("gets plain JSON with exact numbers", async () => {
    const response = await (await connect()).ask("tools/call", {
      name: "probe.echo",
      arguments: { n: "$BIG" },
    });
    expect(response.headers["content-type"]).toBe("application/json");
    expect(await response.text()).toContain('"structuredContent":{"n":9007199254740993}');
  });

  test("is held to its token's tools and permissions", async () => {
    const { answer } = await connect({ permissions: ["tools.call:probe.echo"] });
    expect((await answer("tools/list")).result.tools).toMatchObject([{ name: "probe__echo" }]);
    expect((await answer("tools/call", { name: "probe.whoami" })).error.code).toBe(-32602);
    const { error } = await answer("resources/read", { uri: "tenon://memory/working" });
    expect(error.message).toContain("memory.read");
  });

  test("reads working memory", async () => {
    const { result } = await (await connect()).answer("resources/read", { uri: "tenon://memory/working" });
    expect(result.contents).toMatchObject([{ mimeType: "text/markdown", text: expect.any(String) }]);
  });

  test("narrows and names the tools in the URL", async () => {
    const { answer } = await connect({ suffix: "?tools=probe.echo,*.who*&names=dotted" });
    const { tools } = (await answer("tools/list")).result;
    expect(tools).toMatchObject([{ name: "probe.echo" }, { name: "probe.whoami" }]);
    expect((await answer("tools/call", { name: "probe.waiting" })).error.code).toBe(-32602);
  });

  test("hears progress, and cancels by hanging up", async () => {
    const call = await (await connect()).ask("tools/call", WAIT);
    expect((await call.event()).params).toMatchObject({ progressToken: "p", progress: 1, total: 2 });
    call.drop();
    await waiting().toBe(0);
  });

  test("hears of a change to the tools", async () => {
    const { listen, answer } = await connect();
    const before = await answer("tools/list");
    const stream = await listen();
    await broker.call("probe.grow");
    expect((await stream.event()).method).toBe("notifications/tools/list_changed");
    expect((await answer("tools/list")).result.tools).not.toEqual(before.result.tools);
  });

  test("loses its streams and calls with its token", async () => {
    const { name, ask, listen } = await connect();
    const streams = [await listen(), await ask("tools/call", WAIT)];
    const silent = ask("tools/call", { name: "probe__wait" });
    await waiting().toBe(2);
    await broker.revoke(name);
    for (const stream of streams) await stream.ended();
    expect((await silent).status).toBe(401);
    await waiting().toBe(0);
    expect((await ask("tools/list")).status).toBe(401);
  });
});

describe("a session", () => {
  const PING = { jsonrpc: "2.0", id: "ping", method: "ping" };

  test("belongs to the token that opened it", async () => {
    const { session } = await broker.connect("2025", await broker.bearer("twin"));
    const other = { ...session, ...(await broker.bearer("twin")) };
    expect((await broker.send(PING, other)).status).toBe(404);
    expect((await broker.send(undefined, other, { method: "DELETE" })).status).toBe(404);
    expect((await broker.send(PING, session)).status).toBe(200);
  });

  test("ends the response to a cancelled request, whose id is taken until then", async () => {
    const { session } = await broker.connect("2025", await broker.bearer("canceller"));
    const call = await broker.send({ ...PING, method: "tools/call", params: WAIT }, session);
    expect((await broker.send(PING, session)).status).toBe(400);
    const cancel = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: PING.id } };
    expect((await broker.send(cancel, session)).status).toBe(202);
    await call.ended();
    await waiting().toBe(0);
  });

  test("answers a batch", async () => {
    const { session } = await broker.connect("2025", await broker.bearer("batcher"));
    const response = await broker.send([PING, { ...PING, id: 2 }], session);
    expect([(await response.event()).id, (await response.event()).id]).toEqual(["ping", 2]);
  });

  test("is told of a change that came before its stream", async () => {
    const { listen } = await broker.connect("2025", await broker.bearer("late"));
    await broker.call("probe.grow");
    expect((await (await listen()).event()).method).toBe("notifications/tools/list_changed");
  });

  test("gives way at the limit only while it is idle", async () => {
    const auth = await broker.bearer("crowd");
    const [busy, idle] = [await broker.connect("2025", auth), await broker.connect("2025", auth)];
    await busy.listen();
    await (await broker.connect("2025", auth)).listen();
    expect([(await busy.ask("ping")).status, (await idle.ask("ping")).status]).toEqual([200, 404]);
    expect((await broker.send(INITIALIZE, auth)).status).toBe(429);
    expect((await broker.send(INITIALIZE, await broker.bearer("apart"))).status).toBe(200);
  });
});

test("subscriptions are limited", async () => {
  const { listen } = await broker.connect("2026", await broker.bearer("subscriber"));
  const [first] = [await listen(), await listen()];
  expect((await listen()).status).toBe(429);
  first.drop();
  await expect.poll(async () => (await listen()).status).toBe(200);
});

test("open streams do not hold up a stop, and nothing was logged as an error", async () => {
  const auth = await broker.bearer("last");
  await (await broker.connect("2025", auth)).listen();
  await (await broker.connect("2026", auth)).listen();
  expect(await broker.stop()).toBe(0);
  expect(broker.log.filter(({ msg }) => msg === "mcp_request_failed")).toEqual([]);
});
