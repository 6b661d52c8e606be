import { once } from "node:events";
import { PassThrough } from "node:stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ImportService } from "#gen/import";
import { MemoryService } from "#gen/memory";
import { TokenService } from "#gen/tokens";
import { CallToolRequestSchema, ToolService } from "#gen/tools";
import { Code, toFailure } from "#sdk/errors";
import { encode } from "../../support/bare-client.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { WEB_PROTOCOLS } from "../../support/web-channel.js";
import { ApiBroker } from "./support.js";

const MIB = 1024 * 1024;
const SCRIPT = `
  plugin.tools.steps = (_, { id }) => plugin.send(id, { case: "progress", value: { done: 1 } }) && {};
  plugin.tools.large = () => { plugin.note("large"); return { text: "x".repeat(${7 * MIB}) }; };
`;
const broker = new ApiBroker({
  files: rawPlugin("raw", SCRIPT),
  config: { limits: { max_payload_bytes: 8 * MIB, max_waiting_bytes: 8 * MIB } },
});
let token: string;

beforeAll(async () => {
  await broker.start();
  token = await broker.token("tester");
});
afterAll(() => broker.close());

const countOf = (event) => journal(broker, "raw").filter((each) => each === event).length;

async function all(stream) {
  const messages = [];
  for await (const message of stream) messages.push(message);
  return messages;
}

function envelope(message: Uint8Array, length = message.length) {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(length, 1);
  return Buffer.concat([prefix, message]);
}

describe.each(WEB_PROTOCOLS)("%s", (protocol) => {
  const stub = (service, value = token) => broker.web(protocol, value).stub(service);

  test("carries a unary call, as its token's client", async () => {
    const inputJson = JSON.stringify({ text: "é".repeat(100_000) });
    expect((await stub(ToolService).callTool({ tool: "raw.echo", inputJson })).outputJson).toBe(inputJson);
    const records = [{ kind: { case: "note", value: { content: `By ${protocol}` } } }];
    const { ids } = await stub(MemoryService).writeMemories({ records });
    expect((await broker.memory.getMemory({ id: ids[0] })).memory.source).toBe("client:tester");
  });

  test("fails with the details that gRPC gives", async () => {
    // The message quotes the id up to the middle of this character.
    const cut = await failureOf(stub(ToolService).callTool({ tool: `${"a".repeat(199)}😀` }));
    expect(cut.reason).toBe("TOOL_NOT_FOUND");
    const request = { tool: "raw.ech" };
    const expected = toFailure(await failureOf(broker.tools.callTool(request)));
    expect(toFailure(await failureOf(stub(ToolService).callTool(request)))).toEqual(expected);
    expect(toFailure(await failureOf(stub(ToolService).streamTool(request)))).toEqual(expected);
  });

  test("carries a stream of responses", async () => {
    const events = await all(stub(ToolService).streamTool({ tool: "raw.steps" }));
    expect(events.map(({ body }) => body.case)).toEqual(["progress", "outputJson"]);
  });

  test("carries a stream of requests", async () => {
    const { document } = await stub(ImportService).importDocument([
      { name: `${protocol}.txt`, content: Buffer.from(`${protocol} `.padEnd(20)), more: true },
      { content: Buffer.from("word ".repeat(20_000)) },
    ]);
    expect(document.sizeBytes).toBe(100_020);
  });

  test("carries a Pipeline both ways at once", async () => {
    const requests = new PassThrough({ objectMode: true });
    const send = (id) =>
      requests.write({ calls: [{ id, request: { tool: "raw.echo", inputJson: `{"id":${id}}` } }] });
    const outputs = [];
    send(1);
    for await (const { events } of stub(ToolService).pipeline(requests)) {
      outputs.push(events[0].body.value);
      if (outputs.length < 3) send(outputs.length + 1);
      else requests.end();
    }
    expect(outputs).toEqual(['{"id":1}', '{"id":2}', '{"id":3}']);
  });

  test("cancels a call when its client leaves", async () => {
    const [waits, cancels] = [countOf("wait"), countOf("cancel")];
    const leaving = new AbortController();
    const left = failureOf(stub(ToolService).callTool({ tool: "raw.wait" }, { signal: leaving.signal }));
    await expect.poll(() => countOf("wait")).toBe(waits + 1);
    leaving.abort();
    await left;
    await expect.poll(() => countOf("cancel")).toBe(cancels + 1);
  });

  test("ends a stream with its token", async () => {
    const changes = stub(ToolService, await broker.token("brief")).watchTools({});
    await changes.next();
    await broker.stub(TokenService).revokeTokens({ idOrName: "brief" });
    expect(await failureOf(changes)).toMatchObject({ code: Code.Unauthenticated, reason: "BAD_TOKEN" });
  });

  test("refuses a message of too many values before it decodes them", async () => {
    const records = Array(200_001).fill({});
    expect(await failureOf(stub(MemoryService).writeMemories({ records }))).toMatchObject({
      reason: "PAYLOAD_TOO_LARGE",
      message: expect.stringContaining("may hold 200000"),
    });
  });
});

describe("a bare client", () => {
  const post = (rpc, type, body, headers = {}) =>
    broker.send(`/tenon.v1.ToolService/${rpc}`, body, {
      token,
      headers: { "content-type": `application/${type}`, ...headers },
    });

  test.each([
    ["CallTool", "json", '{"tol": "raw.echo"}', 'key \\"tol\\" is unknown'],
    ["CallTool", "proto", Buffer.of(0x0a, 0x7f), "The request is not a tenon.v1.CallToolRequest"],
    ["CallTool", "proto", Buffer.of(0x08, 0x01), "its field tool has the wrong wire type"],
    ["StreamTool", "connect+proto", envelope(Buffer.of(), 30 * MIB), "limits.max_payload_bytes"],
    ["StreamTool", "connect+proto", envelope(Buffer.of(1), 2), "cut short"],
    ["Pipeline", "connect+json", envelope(Buffer.from("{")), "invalid_argument"],
  ])("is told what is wrong with %s in %s, in case %#", async (rpc, type, body, cause) => {
    expect((await post(rpc, type, body)).text).toContain(cause);
  });

  test("has its deadline kept, whatever the handler waits for", async () => {
    const { text } = await post("WatchTools", "connect+json", envelope(Buffer.from("{}")), {
      "connect-timeout-ms": "50",
    });
    expect(text).toContain("deadline_exceeded");
  });

  test("that leaves streams unread has its later outputs refused", async () => {
    const options = {
      token: await broker.token("idle"),
      headers: { "content-type": "application/connect+proto" },
    };
    const body = envelope(encode(CallToolRequestSchema, { tool: "raw.large" }));
    for (const _ of [1, 2])
      await once(broker.open("/tenon.v1.ToolService/StreamTool", options).end(body), "response");
    expect((await broker.send("/tools/raw.large", "", { token: options.token })).json()).toMatchObject({
      reason: "READER_TOO_SLOW",
    });
  });
});
