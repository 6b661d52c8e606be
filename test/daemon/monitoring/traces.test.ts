import { randomBytes } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { OperationService } from "#gen/operations";
import { WorkflowService } from "#gen/workflows";
import { connect } from "#sdk";
import { stdioTarget } from "../../api/mcp/clients.js";
import { prepareBroker, startBroker, TestBroker } from "../../support/broker.js";
import { failureOf, lab, request } from "../../support/lab.js";
import { startCollector } from "./collector.js";

const CLIENT_SPAN = "00f067aa0ba902b7";
const TOOLS = `plugin.tools.save = (_input, { context }) => plugin.tools.note(context);
plugin.tools.queue = async (_input, { context }) => {
  const { OperationService } = await import("#gen/operations");
  const { id } = await plugin.channel.stub(OperationService)
    .queueOperation({ tool: "lab.context", delayMs: 100 }, { callId: context.callId });
  return { id };
};`;
const files = lab("lab", TOOLS, { permissions: ["tools.call", "memory.write", "operations"] });

let collector: Awaited<ReturnType<typeof startCollector>>;
let broker: TestBroker;

beforeAll(async () => {
  collector = await startCollector();
  broker = new TestBroker({
    files: { ...files, key: "\uFEFFopen-sesame\r\n" },
    config: { tracing: { endpoint: collector.url, headers: { "x-api-key": { file: "key" } } } },
    args: ["--mcp-listen", "127.0.0.1:0", "--mcp-anonymous"],
  });
  await broker.start();
});

afterAll(async () => {
  await broker.close();
  collector.close();
});

function newTrace(flags = "01") {
  const id = randomBytes(16).toString("hex");
  const spans = () => collector.spans().filter(({ traceId }) => traceId === id);
  const pathOf = (spanId) => {
    const span = spans().find((span) => span.spanId === spanId);
    return span ? [...pathOf(span.parentId), span.name] : [spanId === CLIENT_SPAN ? "client" : "?"];
  };
  return {
    id,
    traceparent: `00-${id}-${CLIENT_SPAN}-${flags}`,
    spans,
    /** Waits for a span with these ancestors, and gives it. */
    async reaches(...names: string[]) {
      const path = ["client", ...names].join(" > ");
      const paths = () => spans().map(({ spanId }) => pathOf(spanId).join(" > "));
      await vi.waitFor(() => expect(paths()).toContain(path), 30_000);
      return spans()[paths().indexOf(path)];
    },
  };
}

test("a trace goes from the client through a plugin to its nested calls and services", async () => {
  const { traceparent, reaches } = newTrace();
  await broker.call("lab.relay", { tool: "lab.save" }, { traceparent });
  const span = await reaches("call lab.relay", "call lab.save", "tenon.v1.MemoryService/WriteMemories");
  expect(span.attributes).toEqual({ "tenon.caller": "plugin:lab" });
  expect(collector.requests[0]).toMatchObject({ url: "/v1/traces", headers: { "x-api-key": "open-sesame" } });
});

test("a plugin is given its call's span, over the SDK's Pipeline too", async () => {
  const { id, traceparent, reaches } = newTrace();
  const client = connect({ address: broker.address });
  const context = await client.call("lab.context", {}, { traceparent }).finally(() => client.close());
  const { spanId, attributes } = await reaches("call lab.context");
  expect(context.traceparent).toBe(`00-${id}-${spanId}-01`);
  expect(attributes).toEqual({
    "tenon.tool": "lab.context",
    "tenon.plugin": "lab",
    "tenon.caller": "operator",
  });
});

test("an operation goes on with the trace after the call that queued it has ended", async () => {
  const { traceparent, reaches } = newTrace();
  const { id } = await broker.call("lab.queue", {}, { traceparent });
  await broker.stub(OperationService).waitOperation({ id });
  const queueing = "tenon.v1.OperationService/QueueOperation";
  const span = await reaches("call lab.queue", queueing, "operation tool", "call lab.context");
  expect(span.attributes["tenon.operation.id"]).toBe(id);
});

test("a workflow's steps are part of its caller's trace", async () => {
  const { traceparent, reaches } = newTrace();
  const yaml = "name: flow\nsteps:\n  - { id: look, tool: lab.context }\n";
  await broker.stub(WorkflowService).addWorkflow({ source: { yaml } });
  await broker.call("workflow.flow", {}, { traceparent });
  const step = ["call workflow.flow", "operation workflow", "operation tool"];
  await reaches(...step, "call lab.context");
  expect((await reaches(...step)).attributes["tenon.operation.key"]).toContain("look");
});

test.concurrent.each(["stdio", "http", "header", "new header"])(
  "MCP passes a traceparent on: %s",
  async (way) => {
    const { traceparent, reaches } = newTrace();
    const url = new URL(broker.log.find(({ msg }) => msg === "mcp_listening").url);
    const [headers, _meta] = way.endsWith("header") ? [{ traceparent }, {}] : [{}, { traceparent }];
    const client = new Client(
      { name: "test", version: "1.0.0" },
      { versionNegotiation: { mode: way === "new header" ? "auto" : "legacy" } },
    );
    await client.connect(
      way === "stdio"
        ? new StdioClientTransport(stdioTarget(broker))
        : new StreamableHTTPClientTransport(url, { requestInit: { headers } }),
    );
    const { name } = (await client.listTools()).tools.find(({ name }) => name.endsWith("context"));
    await client.callTool({ name, _meta }).finally(() => client.close());
    await reaches("call lab.context");
  },
);

test("failures give a reason but no message, and an unsampled trace gives no span", async () => {
  const [unsampled, { traceparent, reaches }] = [newTrace("00"), newTrace()];
  const context = await broker.call("lab.context", {}, { traceparent: unsampled.traceparent });
  expect(context.traceparent).toMatch(new RegExp(`^00-${unsampled.id}-.{16}-00$`));
  await failureOf(broker.call("no.such", {}, { traceparent }));
  await failureOf(broker.call("lab.fail", { code: 9, message: "private" }, { traceparent }));
  expect((await reaches("call")).attributes).toMatchObject({ "error.type": "TOOL_NOT_FOUND" });
  expect((await reaches("call lab.fail")).attributes).toMatchObject({ "error.type": "TOOL_FAILED" });
  expect(collector.requests.filter(({ body }) => body.includes("private"))).toEqual([]);
  expect(unsampled.spans()).toEqual([]);
});

test("a malformed traceparent begins a new trace", async () => {
  const { traceparent } = await broker.call("lab.context", {}, { traceparent: "00-nonsense" });
  expect(traceparent).toMatch(/^00-[\da-f]{32}-[\da-f]{16}-01$/);
});

test("a queued operation keeps its trace over a restart, and the last spans go out at shutdown", async () => {
  const { traceparent, reaches } = newTrace();
  const { id } = await broker.call("lab.queue", {}, { traceparent });
  await broker.stop();
  await broker.start();
  await broker.stub(OperationService).waitOperation({ id });
  await reaches("call lab.queue", "tenon.v1.OperationService/QueueOperation", "operation tool");
});

test.each(["hang", "refuse"])("calls and shutdown go on when the collector is set to %s", async (fault) => {
  const down = await startCollector(fault);
  onTestFinished(down.close);
  const own = await startBroker({ files, config: { tracing: { endpoint: `${down.url}/custom` } } });
  await own.call("lab.context");
  await expect.poll(() => down.requests[0]?.url).toBe("/custom");
  await own.tools.callTool(request("lab.context"));
  if (fault === "refuse")
    await expect.poll(() => own.log.map(({ msg }) => msg)).toContain("trace_export_failed");
  expect(await own.stop()).toBe(0);
  // It did not wait for the export to time out, which would have been logged.
  if (fault === "hang") expect(own.log.map(({ msg }) => msg)).not.toContain("trace_export_failed");
});

test("an endpoint that is no HTTP URL stops the start", async () => {
  const start = prepareBroker({ config: { tracing: { endpoint: "localhost:4318" } } }).start();
  await expect(start).rejects.toThrow("tracing.endpoint in config.yaml: it takes an http or https URL");
});
