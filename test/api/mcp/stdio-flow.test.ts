import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { expect, test } from "vitest";
import { StdioTransport } from "../../../broker/api/mcp/stdio-transport.js";

const HELLO = { protocolVersion: "2025-03-26", capabilities: {}, clientInfo: { name: "a", version: "1" } };

/** A server whose tool `large` answers at once, and whose tool `slow` ends only when it is cancelled. */
function serve() {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const started = [];
  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    started.push(mcpReq.id);
    if (params.name === "slow")
      await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    return { content: [{ type: "text", text: "x".repeat(20_000) }] };
  });
  serveStdio(() => server, { transport: new StdioTransport(input, output, () => 1024) });
  const send = (message) => input.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  send({ id: "hello", method: "initialize", params: HELLO });
  const call = (name, count) => {
    for (let id = 0; id < count; id++) send({ id, method: "tools/call", params: { name } });
  };
  const read = () => {
    const messages = [];
    createInterface(output).on("line", (line) => messages.push(JSON.parse(line)));
    return messages;
  };
  return { input, output, started, send, call, read };
}

test("a client that does not read stops calls and then the reading, and loses no answer", async () => {
  const { input, output, started, call, read } = serve();
  call("large", 2000);
  await expect.poll(() => input.isPaused() && output.writableNeedDrain).toBe(true);
  await nextTurn();
  expect(started.length).toBeLessThan(40);
  const messages = read();
  await expect
    .poll(() => new Set(messages.filter(({ result }) => result).map(({ id }) => id)).size)
    .toBe(2001);
});

test("pings and cancellations pass the calls that wait", async () => {
  const { started, send, call, read } = serve();
  const messages = read();
  call("slow", 40);
  send({ id: "ping", method: "ping" });
  await expect.poll(() => messages.map(({ id }) => id)).toEqual(["hello", "ping"]);
  await expect.poll(() => started.length).toBe(32);
  for (const requestId of [32, 1]) send({ method: "notifications/cancelled", params: { requestId } });
  await expect.poll(() => started.slice(32)).toEqual([33]);
});

test("a line that never ends is refused once, and the next is read", async () => {
  const { input, send, read } = serve();
  const messages = read();
  const piece = Buffer.alloc(2 ** 20, "x");
  for (let count = 0; count < 70; count++) input.write(piece);
  input.write("\n");
  send({ id: "ping", method: "ping" });
  await expect.poll(() => messages.at(-1)?.id).toBe("ping");
  const errors = messages.flatMap(({ error }) => error?.message ?? []);
  expect(errors).toEqual([expect.stringMatching(/64 MiB.*limits.max_payload_bytes/)]);
});
