import { request as httpRequest } from "node:http";
import { gzipSync } from "node:zlib";
import { status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { TokenService } from "#gen/tokens";
import { CallToolRequestSchema, ToolService } from "#gen/tools";
import { begin, events, run } from "../../jobs/workflows/support.js";
import { encode } from "../../support/bare-client.js";
import { channel, failureOf, lab, latch, pipeline, request, sharedBroker } from "../../support/lab.js";
import { Wire } from "./wire.js";

const MIB = 1024 * 1024;
/** An account may hold an eighth of the budget, which is two of these. */
const text = "x".repeat(0.4 * MIB);
const CROWD = `
  let [busy, most] = [0, 0];
  plugin.tools.crowd = async () => { most = Math.max(most, ++busy); await sleep(20); busy--; };
  plugin.tools.reader = plugin.tools.crowd;
  plugin.definitions.reader = { readsWorkflowState: true };
  plugin.tools.most = () => { const seen = most; most = 0; return { most: seen }; };
`;
const broker = sharedBroker({
  files: lab("lab", CROWD, { permissions: ["tools.call"] }),
  limits: { max_in_flight_bytes: 8 * MIB, max_open_requests: 50, max_running_operations: 4 },
  args: ["--mcp-listen", "127.0.0.1:0"],
});
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const clientNamed = (as) => channel(broker.address, { as });
const mostAtOnce = async () => (await broker.call("lab.most")).most;
const { callTool, pipeline: pipelineRpc } = ToolService.method;

function wire(name) {
  const opened = new Wire(broker.address, { "tenon-as": name });
  onTestFinished(() => opened.close());
  return opened;
}

async function overHttp(name) {
  const { value } = await broker.stub(TokenService).createToken({ name });
  const { mcpUrl } = await broker.admin.getStatus({});
  const post = (message, more) =>
    new Promise((resolve, reject) => {
      const accept = "application/json, text/event-stream";
      const headers = {
        authorization: `Bearer ${value}`,
        "content-type": "application/json",
        accept,
        ...more,
      };
      const sent = httpRequest(mcpUrl, { method: "POST", headers, agent: false }, resolve).on(
        "error",
        reject,
      );
      sent.end(JSON.stringify({ jsonrpc: "2.0", ...message }));
    });
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name, version: "1" } };
  const { headers } = (await post({ id: "first", method: "initialize", params })).resume();
  return (id, name, input) =>
    post(
      { id, method: "tools/call", params: { name, arguments: input } },
      { "mcp-session-id": headers["mcp-session-id"] },
    );
}

const ROUTES = {
  CallTool: () => Promise.all(times(8, () => broker.call("lab.crowd", { text }))),
  async "a Pipeline"() {
    const line = pipeline(broker.tools);
    for (let id = 0; id < 8; id++) line.send(id, request("lab.crowd", { text }));
    for (let id = 0; id < 8; id++) expect(await line.answer(id)).toBe("{}");
  },
  async "the queue"() {
    const operations = broker.stub(OperationService);
    const queued = await Promise.all(
      times(8, () => operations.queueOperation(request("lab.crowd", { text }))),
    );
    for (const { id } of queued) expect((await operations.waitOperation({ id })).state).toBe("succeeded");
  },
  async "a workflow's items"() {
    const step = {
      id: "each",
      tool: "lab.crowd",
      for_each: Array(8).fill(0),
      input: { text: "{{ inputs.text }}" },
    };
    expect((await run(broker, [{ ...step, concurrency: 256 }], JSON.stringify({ text }))).state).toBe(
      "succeeded",
    );
  },
  async "a workflow's state"() {
    const first = { id: "first", tool: "lab.pad", input: { bytes: text.length } };
    const each = { id: "each", tool: "lab.reader", for_each: Array(8).fill(0), depends_on: "first" };
    expect((await run(broker, [first, each])).state).toBe("succeeded");
  },
  async "MCP over HTTP"() {
    const call = await overHttp("poster");
    for (const response of await Promise.all(times(8, (id) => call(id, "lab__crowd", { text }))))
      expect(response.resume().statusCode).toBe(200);
  },
};

test.for(Object.keys(ROUTES))("large inputs by %s wait for room, and all are served", async (route) => {
  await ROUTES[route]();
  expect([1, 2]).toContain(await mostAtOnce());
});

test("requests that are half sent hold their sender's room, and only theirs", async () => {
  const client = wire("slow");
  const halves = times(4, () => client.open(callTool, [request("lab.echo", { text })], { holdBack: 1 }));
  const sent = () => halves.filter((half) => half.isSent());
  await expect.poll(sent).toHaveLength(2);
  expect(await broker.call("lab.echo", { text })).toEqual({ text });
  expect(await client.open(callTool, [request("lab.echo")]).outcome()).toMatchObject({ code: status.OK });
  const [first] = sent();
  expect(sent()).toHaveLength(2);

  first.cancel();
  await expect.poll(sent).toHaveLength(3);
  for (const half of halves.filter((half) => half !== first)) half.finish();
  const outcomes = await Promise.all(halves.filter((half) => half !== first).map((half) => half.outcome()));
  expect(outcomes.map(({ code }) => code)).toEqual(Array(3).fill(status.OK));
});

test("requests that never get past their first bytes count as open", async () => {
  const client = wire("mute");
  const halves = times(50, () => client.open(callTool, [request("lab.echo")], { holdBack: 1 }));
  await expect.poll(() => halves.every((half) => half.isSent())).toBe(true);
  expect((await client.open(callTool, [request("lab.echo")]).outcome()).message).toContain(
    "max_open_requests",
  );
});

test("a compressed request counts for what it may unpack to", async () => {
  const client = wire("packer");
  const packed = gzipSync(encode(CallToolRequestSchema, request("lab.crowd", { text })));
  const calls = times(8, () =>
    client.open(callTool, [packed], { headers: { "grpc-encoding": "gzip" } }).outcome(),
  );
  expect((await Promise.all(calls)).map(({ code }) => code)).toEqual(Array(8).fill(status.OK));
  expect([1, 2]).toContain(await mostAtOnce());
});

test("a message that would decode into too many objects is refused before it is decoded", async () => {
  const emptyItems = Buffer.alloc(4 * MIB, Buffer.from([0x0a, 0]));
  for (const method of [pipelineRpc, MemoryService.method.writeMemories]) {
    expect((await wire("dense").open(method, [emptyItems]).outcome()).message).toContain(
      "may hold 200000 messages",
    );
  }
});

test("nested calls get room while their ancestors hold all of it", async () => {
  const inner = { tool: "lab.relay", input: { tool: "lab.crowd", input: { text } } };
  expect(await Promise.all(times(4, () => broker.call("lab.relay", inner)))).toEqual(Array(4).fill({}));
  await mostAtOnce();
});

test("answers that are not read are refused past their owner's share, and others are served", async () => {
  const call = await overHttp("deaf");
  const refused = (await (await call(1, "lab__pad", { bytes: 6 * MIB })).toArray()).join("");
  expect(refused).toContain("client:deaf has used up its share");
  expect(refused).toContain("limits.max_in_flight_bytes");

  const hoarder = wire("hoarder");
  const unread = times(6, () => hoarder.open(callTool, [request("lab.pad", { bytes: MIB })]));
  await Promise.all(unread.map((rpc) => rpc.answered()));
  const tools = clientNamed("hoarder").stub(ToolService);
  expect(await failureOf(tools.callTool(request("lab.pad", { bytes: MIB })))).toMatchObject({
    reason: "MEMORY_BUDGET_FULL",
    mayHaveRun: true,
  });
  expect((await broker.tools.callTool(request("lab.pad", { bytes: MIB }))).outputJson).toHaveLength(MIB);
  await Promise.all(unread.map((rpc) => rpc.outcome()));
  await expect.poll(() => tools.callTool(request("lab.pad", { bytes: MIB }))).toBeDefined();
});

test("a run whose steps' outputs outgrow its share fails, naming the limit, and gives the room back", async () => {
  const step = (index) => ({
    id: `s${index}`,
    tool: "lab.pad",
    input: { bytes: MIB },
    depends_on: index ? `s${index - 1}` : [],
  });
  expect((await run(broker, times(8, step))).failure).toMatchObject({ reason: "MEMORY_BUDGET_FULL" });
  expect((await run(broker, times(3, step))).state).toBe("succeeded");
});

test("steps whose lists together outgrow the run's share fail, naming the limit", async () => {
  const held = latch(broker);
  const step = (index) => ({
    id: `s${index}`,
    tool: "lab.hold",
    for_each: "{{ [inputs.text] }}",
    input: { key: held.key },
  });
  const reasons = new Set();
  for await (const { event } of events(broker, times(16, step), JSON.stringify({ text }))) {
    if (!event.value.failure) continue;
    reasons.add(event.value.failure.reason);
    held.release();
  }
  expect(reasons).toEqual(new Set(["MEMORY_BUDGET_FULL"]));
});

test("operations that wait for room hold no slot", async () => {
  const held = latch(broker);
  const [heavy, light] = ["heavy", "light"].map((name) => clientNamed(name).stub(OperationService));
  const queued = await Promise.all(
    times(8, () => heavy.queueOperation(request("lab.hold", { key: held.key, text }))),
  );
  await expect.poll(held.arrivals).toBe(2);
  const { id } = await light.queueOperation(request("lab.echo"));
  expect((await light.waitOperation({ id })).state).toBe("succeeded");
  await heavy.cancelOperation(queued.pop());
  held.release();
  for (const { id } of queued) expect((await heavy.waitOperation({ id })).state).toBe("succeeded");
});

test("a run that is cancelled while its items wait for room gives all of it back", async () => {
  const held = latch(broker);
  const input = { key: held.key, text: "{{ inputs.text }}" };
  const id = await begin(
    broker,
    [{ id: "each", tool: "lab.hold", for_each: Array(8).fill(0), input }],
    JSON.stringify({ text }),
  );
  await expect.poll(held.arrivals).toBe(2);
  expect((await broker.stub(OperationService).cancelOperation({ id })).state).toBe("cancelled");
  await ROUTES["a workflow's items"]();
  expect([1, 2]).toContain(await mostAtOnce());
});
