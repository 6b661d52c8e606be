import { toBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { CallToolRequestSchema, PipelineRequestSchema, PipelineResponseSchema } from "#gen/tools";
import { Code } from "#sdk/errors";
import { bareRpc, encode } from "../support/bare-client.js";
import { failureOf, lab, latch, pipeline, request, sharedBroker } from "../support/lab.js";

const KIB = 1024;
const MIB = KIB * KIB;
const RECORD_BATCHES = `
  const { toBinary } = await import("@bufbuild/protobuf");
  const { BrokerBatchSchema } = await import("#gen/plugin");
  const batches = [];
  plugin.on.activate = () => {
    plugin.stream.on("data", (batch) => batches.push([batch.messages.length, toBinary(BrokerBatchSchema, batch).length]));
    return plugin.registered();
  };
  plugin.tools.batches = () => ({ batches: batches.splice(0) });
`;

const broker = sharedBroker({
  files: {
    ...lab("lab", `${RECORD_BATCHES} plugin.hello.maxReceiveBytes = 2 ** 30;`),
    ...lab("small", `${RECORD_BATCHES} plugin.hello.maxReceiveBytes = ${16 * KIB};`),
    ...lab("single", "plugin.registration.maxConcurrency = 1;"),
  },
});

const padded = (bytes) => ({ p: "x".repeat(bytes - 8) });
const sizes = (line) =>
  line.batches.map((batch) => [batch.events.length, toBinary(PipelineResponseSchema, batch).length]);
const tooLarge = (mayHaveRun, words) => ({
  code: Code.ResourceExhausted,
  reason: "PAYLOAD_TOO_LARGE",
  mayHaveRun,
  message: expect.stringContaining(words),
});

async function run(line, requests) {
  line.send(0, ...requests);
  line.stream.end();
  expect(await line.ended).toBe("OK");
  await expect.poll(() => line.answers.size).toBe(requests.length);
}

test("StreamTool gives progress, then the output", async () => {
  const held = latch(broker);
  const bodies = [];
  for await (const { body } of broker.tools.streamTool(request("lab.hold", held))) {
    bodies.push(body);
    held.release();
  }
  expect(bodies).toMatchObject([
    { case: "progress", value: { done: 1, total: 2, message: "half" } },
    { case: "outputJson", value: JSON.stringify({ key: held.key }) },
  ]);
});

test("cancelling a call stops its handler, frees its slot and drops its late result", async () => {
  const line = pipeline(broker.tools);
  const held = latch(broker);
  const kinds = () =>
    line.batches.flatMap(({ events }) => events.map(({ id, body }) => `${id} ${body.case}`));
  line.send(1, request("single.hold", held), request("single.echo"));
  await expect.poll(kinds).toEqual(["1 progress"]);
  line.stream.write({ cancel: [1, 77] });
  expect(await line.answer(1)).toMatchObject({ code: Code.Cancelled, reason: "CANCELLED", mayHaveRun: true });
  await held.left();
  await line.answer(2);
  expect(kinds()).toEqual(["1 progress", "1 failure", "2 outputJson"]);
});

test("a call cancelled while it waits, or in its own message, never runs", async () => {
  const line = pipeline(broker.tools);
  const [first, rest] = [latch(broker), latch(broker)];
  line.send(1, request("single.hold", first), request("single.hold", rest));
  line.stream.write({ calls: [{ id: 3, request: request("single.hold", rest) }], cancel: [2, 3] });
  for (const id of [2, 3])
    expect(await line.answer(id)).toMatchObject({ reason: "CANCELLED", mayHaveRun: false });
  first.release();
  await broker.call("single.echo");
  expect(rest.arrivals()).toBe(0);
});

test.for(["CallTool", "StreamTool", "Pipeline"])("cancelling %s reaches the handler", async (rpc) => {
  const held = latch(broker);
  const abort = new AbortController();
  const [call, options] = [request("single.hold", held), { signal: abort.signal }];
  if (rpc === "CallTool") broker.tools.callTool(call, options).catch(() => {});
  else if (rpc === "StreamTool")
    broker.tools
      .streamTool(call, options)
      .next()
      .catch(() => {});
  else pipeline(broker.tools, options).send(1, call);
  await held.reached();
  abort.abort();
  await held.left();
});

test("a Pipeline answers in any order, outlives failed calls, and finishes after a half-close", async () => {
  const line = pipeline(broker.tools);
  const held = latch(broker);
  line.send(1, request("lab.hold", held), request("no.such"), undefined, request("lab.echo", { n: 4 }));
  line.stream.end();
  expect(await line.answer(4)).toBe('{"n":4}');
  expect([2, 3].map((id) => line.answers.get(id).reason)).toEqual(["TOOL_NOT_FOUND", "INVALID_REQUEST"]);
  expect(line.answers.has(1)).toBe(false);
  held.release();
  expect(await line.answer(1)).toContain(held.key);
  expect(await line.ended).toBe("OK");
});

test("an id may be used again once answered, but an open one ends the stream", async () => {
  const line = pipeline(broker.tools);
  const held = latch(broker);
  line.send(7, request("lab.echo"));
  await line.answer(7);
  line.send(7, request("lab.hold", held));
  await held.reached();
  line.send(7, request("lab.echo"));
  expect(await line.ended).toMatchObject({
    reason: "INVALID_REQUEST",
    message: expect.stringContaining("id 7"),
  });
  await held.left();
});

test("both streams carry batches, which pass 1 MiB only with a single item", async () => {
  await broker.call("lab.batches");
  const line = pipeline(broker.tools);
  const inputs = [...Array(200).fill({}), ...Array(8).fill(padded(200 * KIB)), padded(2 * MIB), {}];
  await run(
    line,
    inputs.map((input) => request("lab.echo", input)),
  );
  const refusals = pipeline(broker.tools);
  await run(refusals, Array(64).fill(request("no.such")));
  for (const batches of [(await broker.call("lab.batches")).batches, [...sizes(line), ...sizes(refusals)]]) {
    expect(Math.max(...batches.map(([items]) => items))).toBe(16);
    expect(batches.filter(([, bytes]) => bytes > MIB).map(([items]) => items)).toEqual([1]);
  }
});

test("an output past the client's max_receive_bytes, 4 MiB at first, fails that call alone", async () => {
  const line = pipeline(broker.tools);
  const large = request("lab.pad", { bytes: 5 * MIB });
  line.send(1, large);
  expect(await line.answer(1)).toMatchObject(
    tooLarge(true, "4194304 bytes in a message (max_receive_bytes)"),
  );
  line.stream.write({ maxReceiveBytes: 6 * MIB, calls: [{ id: 2, request: large }] });
  expect(await line.answer(2)).toHaveLength(5 * MIB);
});

test("no batch or failure passes a small max_receive_bytes, on either stream", async () => {
  const line = pipeline(broker.tools);
  line.stream.write({ maxReceiveBytes: 16 * KIB });
  await run(line, [
    request("small.echo", padded(16 * KIB)),
    request("lab.fail", { code: Code.Aborted, message: "x".repeat(MIB) }),
    ...Array(64).fill(request("small.echo", padded(4 * KIB))),
    ...Array(64).fill(request("x".repeat(200))),
  ]);
  expect(line.answers.get(0)).toMatchObject(tooLarge(false, "Hello's max_receive_bytes"));
  expect(line.answers.get(1)).toMatchObject({ code: Code.Aborted, reason: "TOOL_FAILED" });
  expect(line.answers.get(2)).toHaveLength(4 * KIB);
  for (const batches of [sizes(line), (await broker.call("small.batches")).batches]) {
    expect(Math.max(...batches.map(([, bytes]) => bytes))).toBeLessThanOrEqual(16 * KIB);
  }
});

test("an input or output one byte past 16 MiB fails alone, and one at the limit passes", async () => {
  const line = pipeline(broker.tools);
  const held = latch(broker);
  const words = "16777217 bytes, and the limit is 16777216 (limits.max_payload_bytes)";
  line.stream.write({ maxReceiveBytes: 32 * MIB });
  line.send(1, request("lab.hold", held));
  // Fewer characters than the limit, but more bytes.
  line.send(2, request("lab.echo", { p: `é${"x".repeat(16 * MIB - 9)}` }));
  line.send(3, request("lab.pad", { bytes: 16 * MIB + 1 }));
  line.send(4, request("lab.echo", padded(16 * MIB)));
  expect(await line.answer(2)).toMatchObject(tooLarge(false, words));
  expect(await line.answer(3)).toMatchObject(tooLarge(true, words));
  expect((await line.answer(4)).length).toBe(16 * MIB);
  held.release();
  expect(await line.answer(1)).toContain(held.key);
});

test("a call's traceparent is its own, else that of its RPC", async () => {
  const [ofRpc, own] = ["1", "2"].map((digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`);
  for (const traceparent of ["", own]) {
    const call = request("lab.context", {}, { traceparent });
    const messages = {
      CallTool: encode(CallToolRequestSchema, call),
      Pipeline: encode(PipelineRequestSchema, { calls: [{ request: call }] }),
    };
    for (const [rpc, bytes] of Object.entries(messages)) {
      const { body } = await bareRpc(broker.address, rpc, bytes, { traceparent: ofRpc }).finish();
      expect(body, rpc).toContain(traceparent || ofRpc);
    }
  }
});

test("a client's undecodable bytes cost only its own RPC", async () => {
  const held = latch(broker);
  const open = broker.call("lab.hold", held);
  for (const rpc of ["ListTools", "WatchTools", "CallTool", "StreamTool", "Pipeline"]) {
    const { trailers } = await bareRpc(broker.address, rpc, Buffer.from([0x0a, 0xff, 0xff])).finish();
    expect(trailers["grpc-status"], rpc).toBe(String(Code.InvalidArgument));
  }
  held.release();
  expect(await open).toEqual({ key: held.key });
});

test("answers to no request are ignored, and a registration in answer to a call changes no tools", async () => {
  expect(await broker.call("lab.send", { id: 999_999, body: { case: "resultJson", value: "{}" } })).toEqual(
    {},
  );
  const wrong = broker.call("lab.send", { body: { case: "registration", value: {} } });
  expect(await failureOf(wrong)).toMatchObject({ reason: "PROTOCOL_VIOLATION" });
  expect(await broker.plugin("lab")).toMatchObject({
    restarts: 0,
    tools: expect.arrayContaining(["lab.echo"]),
  });
});
