import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { parseJSONRPCMessage } from "@modelcontextprotocol/server";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { StdioTransport } from "../../broker/api/mcp/stdio-transport.js";
import { runs } from "../api/faults/arbitraries.js";
import { HttpBroker, INITIALIZE } from "../api/mcp/http/support.js";
import { altered, cut, cutSizes, damaged, outcomeOf, SLIP } from "./mutations.js";

const [PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR] = [-32_700, -32_600, -32_603];
const MODERN = "2026-07-28";

const request = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
const CALL = { name: "probe__echo", arguments: { text: "é😀\u2028", n: 1e21 } };
const messages = fc.constantFrom(
  INITIALIZE,
  request("ping", {}),
  request("tools/list", { cursor: "" }),
  request("tools/call", { ...CALL, _meta: { progressToken: 1 } }),
  request("resources/read", { uri: "tenon://memory/working" }),
  { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 99 } },
  { jsonrpc: "2.0", id: 5, result: {} },
);

function bodiesOf(values) {
  const texts = (of) => of.map((value) => JSON.stringify(value));
  return fc.oneof(texts(values), texts(altered(values)), texts(altered(values)), damaged(texts(values)));
}

test("on stdio, each line is delivered or refused as JSON.parse and the MCP SDK judge it", async () => {
  const lines = fc.array(fc.tuple(bodiesOf(messages), fc.constantFrom("\n", "\r\n", "\n \n")), {
    maxLength: 5,
  });
  const property = fc.asyncProperty(lines, cutSizes, async (sent, sizes) => {
    const bytes = Buffer.concat(sent.flat().map((part) => Buffer.from(part)));
    const output = new PassThrough();
    const written = text(output);
    const transport = new StdioTransport(
      Readable.from(cut(bytes, sizes), { objectMode: false }),
      output,
      () => 1e6,
    );
    const delivered = [];
    transport.onmessage = (message) => delivered.push(JSON.stringify(message));
    await transport.start();
    await transport.closed;
    output.end();

    const expected = { delivered: [], refusals: [] };
    for (const line of `${bytes}`
      .split("\n")
      .map((it) => it.trim())
      .filter(Boolean)) {
      const json = outcomeOf(() => JSON.parse(line));
      const message = outcomeOf(() => parseJSONRPCMessage(json.value));
      if (message.error) expected.refusals.push(json.error ? PARSE_ERROR : INVALID_REQUEST);
      else expected.delivered.push(JSON.stringify(message.value));
    }
    const refusals = (await written)
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line).error.code);
    expect({ delivered, refusals }).toEqual(expected);
  });
  await fc.assert(property, runs(150));
});

test("over HTTP, any body gets a result or a clear error, and the session goes on", async () => {
  const broker = new HttpBroker();
  onTestFinished(() => broker.close());
  await broker.start();
  const auth = await broker.bearer("fuzz");
  const client = await broker.connect("2025", auth);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const named = { "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": CALL.name };
  const requests = fc.oneof(
    fc.tuple(bodiesOf(messages), fc.constant(client.session)),
    fc.tuple(bodiesOf(fc.array(messages, { minLength: 1, maxLength: 2 })), fc.constant(client.session)),
    fc.tuple(bodiesOf(fc.constant(INITIALIZE)), fc.constant(auth)),
    fc.tuple(
      bodiesOf(fc.constant(request("tools/call", { ...CALL, _meta }))),
      fc.constant({ ...auth, ...named }),
    ),
  );
  const property = fc.asyncProperty(requests, async ([bytes, headers]) => {
    const body = String(bytes);
    const response = await broker.send(body, headers);
    const answer = await response.text();
    const opened = response.headers["mcp-session-id"];
    if (opened && !headers["mcp-session-id"]) {
      await (
        await broker.send(undefined, { ...auth, "mcp-session-id": opened }, { method: "DELETE" })
      ).text();
    }
    expect(response.status, answer).toBeLessThan(500);
    expect(answer).not.toMatch(SLIP);
    if (response.status === 202) return void expect(answer).toBe("");
    const last = answer.startsWith("event:") ? answer.split("\ndata: ").at(-1) : answer;
    for (const { result, error } of [JSON.parse(last)].flat()) {
      expect(result ?? error.message).toBeTruthy();
      expect(error?.code, answer).not.toBe(INTERNAL_ERROR);
      expect(error?.code === PARSE_ERROR, answer).toBe("error" in outcomeOf(() => JSON.parse(body)));
    }
  });
  await fc.assert(property, runs(100));
  expect((await client.answer("tools/call", CALL)).result.structuredContent).toEqual(CALL.arguments);
});
