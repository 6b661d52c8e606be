import { Readable } from "node:stream";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { AuditKind, AuditService } from "#gen/audit";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { Channel } from "#sdk/wire/channel";
import { TestBroker } from "../../support/broker.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";

const script = `
  plugin.tools.deny = () => { throw { code: 7, message: "not you" }; };
  plugin.registration.commands = [{ name: "hang" }];
  plugin.on.runCommand = () => { plugin.note("hang"); return never; };`;
const broker = new TestBroker({
  ownProcess: true,
  files: rawPlugin("raw", script),
  config: { limits: { max_running_operations: 1 } },
  args: ["--mcp-listen", "127.0.0.1:0", "--listen", "127.0.0.1:0"],
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const list = (request = {}) => broker.stub(AuditService).listAuditRecords(request);
const brief = ({ principal, action, outcome, details, count }) => [
  principal,
  action,
  outcome,
  details,
  Number(count),
];
const records = async (request) => (await list(request)).records.reverse().map(brief);
const failure = (promise) =>
  promise.then(
    () => "none",
    ({ reason }) => reason,
  );

async function client(name, limits = {}) {
  const { value, token } = await broker.stub(TokenService).createToken({ name, ...limits });
  const channel = new Channel(broker.address, { token: value });
  onTestFinished(() => channel.close());
  return { channel, value, id: token.id };
}

test("acts are recorded with names and outcomes, and no values; looking is not", async () => {
  await broker.admin.getStatus({});
  await broker.admin.setPluginConfig({ name: "raw", key: "colour", valueJson: '"mauve"' });
  await broker.admin.setPluginSecret({ name: "raw", key: "KEY", value: "hunter22" });
  const { id, value } = await client("app", { permissions: ["memory.read"] });
  const mistaken = await failure(broker.stub(TokenService).revokeTokens({ idOrName: value }));
  await broker.stub(TokenService).revokeTokens({ idOrName: "app" });
  const source = { case: "gitUrl", value: "file://me:hunter22@/nowhere.git?key=hunter22" };
  const unadded = await failure(Readable.from(broker.admin.addPlugin({ source })).toArray());
  expect(await records({})).toEqual([
    ["operator", "SetPluginConfig", "OK", { name: "raw", key: "colour" }, 1],
    ["operator", "SetPluginSecret", "OK", { name: "raw", key: "KEY" }, 1],
    ["operator", "CreateToken", "OK", { name: "app", token: id, permissions: "memory.read" }, 1],
    ["operator", "RevokeTokens", mistaken, {}, 1],
    ["operator", "RevokeTokens", "OK", { tokens: id }, 1],
    ["operator", "AddPlugin", unadded, { source: "file:///nowhere.git" }, 1],
  ]);
});

test("a change of trust shows the scores before and after", async () => {
  for (const score of [0.9, 0.9, 0.1])
    await broker.trust.setTrust({ entity: "client:low", score, evidence: "x" });
  const details = { entity: "client:low", domain: "general" };
  expect(await records({ kinds: [AuditKind.TRUST] })).toEqual([
    ["operator", "SetTrust", "OK", { ...details, after: "0.9" }, 1],
    ["operator", "SetTrust", "OK", { ...details, before: "0.9", after: "0.1" }, 1],
  ]);
});

test("each refusal counts once, by whichever way it came", async () => {
  const { channel, id: token, value } = await client("low", { tools: ["raw.deny", "raw.echo"] });
  await broker.stub(StackService).createStack({ id: "main" });
  await broker.stub(StackService).useStack({ id: "main" });
  const tools = channel.stub(ToolService);
  expect(await failure(tools.callTool({ tool: "raw.deny" }))).toBe("TOOL_FAILED");
  await failure(tools.callTool({ tool: "raw.info" }));
  const pipeline = tools.pipeline();
  pipeline.end({ calls: [1, 2].map((id) => ({ id, request: { tool: "raw.info" } })) });
  await pipeline.toArray();
  await failure(tools.callTool({ tool: "made.up" }));
  await failure(channel.stub(StackService).deleteStack({ id: "main" }));
  await failure(channel.stub(MemoryService).writeMemories({}));
  const { mcpUrl, listenAddress } = await broker.admin.getStatus({});
  const stranger = new Channel(listenAddress, { token: `${value}x` });
  await failure(stranger.stub(ToolService).listTools({}));
  stranger.close();
  expect((await fetch(mcpUrl, { method: "POST" })).status).toBe(401);
  expect(await records({ kinds: [AuditKind.REFUSAL] })).toEqual([
    ["client:low", "CallTool", "PERMISSION_MISSING", { token, tool: "raw.info" }, 3],
    ["client:low", "CallTool", "PERMISSION_MISSING", { token }, 1],
    ["client:low", "DeleteStack", "PERMISSION_MISSING", { token }, 1],
    ["client:low", "WriteMemories", "TRUST_TOO_LOW", { token }, 1],
    ["", "ListTools", "BAD_TOKEN", { peer: "127.0.0.1" }, 1],
    ["", "Mcp", "BAD_TOKEN", { peer: "127.0.0.1" }, 1],
  ]);
});

test("an operation that is refused when its turn comes is recorded", async () => {
  const { channel, id: token } = await client("queuer");
  const operations = channel.stub(OperationService);
  // This holds the only slot until the trust is gone.
  await broker.stub(OperationService).queueOperation({ tool: "raw.wait" });
  await expect.poll(() => journal(broker, "raw")).toContain("wait");
  const { id } = await operations.queueOperation({ tool: "raw.echo" });
  await broker.trust.setTrust({ entity: "plugin:raw", score: 0 });
  broker.write({ gate: "" });
  await failure(operations.waitOperation({ id }));
  await broker.trust.setTrust({ entity: "plugin:raw", score: 1 });
  expect(await records({ principal: "client:queuer" })).toEqual([
    ["client:queuer", "CallTool", "TRUST_TOO_LOW", { token, tool: "raw.echo" }, 1],
  ]);
});

test("pages and filters", async () => {
  const { records: all } = await list();
  const paged = [];
  let pageToken = "";
  do {
    const page = await list({ pageSize: 4, pageToken });
    paged.push(...page.records);
    pageToken = page.nextPageToken;
  } while (pageToken);
  expect(paged).toEqual(all);
  expect(await records({ since: timestampFromMs(Date.now() + 1000) })).toEqual([]);
  expect(await records({ until: all.at(-1).time })).toEqual([]);
  await expect(list({ pageToken: "x" })).rejects.toThrow("page_token");
  await expect(list({ kinds: [9] })).rejects.toThrow("unknown kind");
});

test("tenon audit", async () => {
  const [table, json, wrong] = await Promise.all([
    broker.cli(["audit", "--kind", "refusal", "--principal", "client:low", "--since", "1h"]),
    broker.cli(["audit", "--kind", "trust", "-n", "1", "--json"]),
    broker.cli(["audit", "--since", "2030-02-30"]),
  ]);
  expect(table.stdout).toMatch(
    /refusal +client:low +CallTool +PERMISSION_MISSING +3 +token=\S+ tool=raw.info/,
  );
  expect(JSON.parse(json.stdout)).toMatchObject([{ details: { entity: "plugin:raw", after: "1" } }]);
  expect(json.stderr).toContain("earlier records");
  expect(wrong.code).toBe(2);
});

test("records outlast a crash, which leaves its act unfinished", async () => {
  const before = await records({});
  const events = broker.admin.runPluginCommand({ plugin: "raw", command: "hang", args: ["hunter22"] });
  const ended = failure(events[Symbol.asyncIterator]().next());
  await vi.waitFor(() => expect(journal(broker, "raw")).toContain("hang"), 10_000);
  await broker.stop("SIGKILL");
  await ended;
  await broker.start();
  const act = ["operator", "RunPluginCommand", "UNFINISHED", { name: "raw", command: "hang" }, 1];
  expect(await records({})).toEqual([...before, act]);
});
