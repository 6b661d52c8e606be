import { expect, test } from "vitest";
import { AdminService } from "#gen/admin";
import { PluginProtocol } from "#gen/plugin";
import { ToolService } from "#gen/tools";
import { Code } from "#sdk/errors";
import { responses } from "#sdk/wire/channel";
import { Permissions } from "../../broker/policy/access/permissions.js";
import {
  asPlugin,
  channel,
  echoing,
  failureOf,
  lab,
  pipeline,
  request,
  sharedBroker,
} from "../support/lab.js";

const broker = sharedBroker({
  plugins: { plain: { min_trust: 0.7 } },
  files: {
    ...lab("wallet", echoing({ pay: { minTrust: 0.9 } }), { permissions: [] }),
    ...lab("narrow", "", { permissions: ["tools.call:wallet.e*"] }),
    ...lab("plain"),
  },
});

const denied = (reason, words) => ({
  code: Code.PermissionDenied,
  reason,
  mayHaveRun: false,
  message: expect.stringContaining(words),
});
const missing = (words) => denied("PERMISSION_MISSING", words);
const BAD_TOKEN = { code: Code.Unauthenticated, reason: "BAD_TOKEN", mayHaveRun: false };
const client = (name) => channel(broker.address, { as: name }).stub(ToolService);
const idsOf = async (tools) => (await tools.listTools({})).tools.map(({ id }) => id);

/** The first outcome of any kind of RPC, sent an empty request. */
function attempt(opened, { parent, localName, methodKind }) {
  const rpc = opened.stub(parent)[localName];
  if (methodKind === "unary") return failureOf(rpc({}));
  return failureOf((methodKind === "server_streaming" ? rpc({}) : responses(rpc())).next());
}

test("the plugins' socket refuses every RPC with no token or a wrong one", async () => {
  const { address } = await asPlugin(broker, "plain");
  const strangers = [
    channel(address),
    channel(address, { token: "wrong" }),
    channel(broker.address, { token: "wrong" }),
  ];
  for (const stranger of strangers) {
    for (const method of [ToolService, AdminService, PluginProtocol].flatMap(({ methods }) => methods)) {
      expect(await attempt(stranger, method), method.name).toMatchObject(BAD_TOKEN);
    }
  }
});

test("only the operator administers, and only a plugin attaches, once", async () => {
  const plugin = await asPlugin(broker, "plain");
  const others = [
    plugin.channel,
    channel(broker.address, { token: plugin.token }),
    channel(broker.address, { as: "bot" }),
  ];
  for (const other of others) {
    for (const method of AdminService.methods) {
      expect(await attempt(other, method), method.name).toMatchObject(missing("Only the operator"));
    }
  }
  const { attach } = PluginProtocol.method;
  expect(await attempt(channel(broker.address), attach)).toMatchObject(missing("Only a plugin"));
  expect(await attempt(plugin.channel, attach)).toMatchObject({ reason: "ALREADY_ATTACHED" });
  expect(await broker.plugin("plain")).toMatchObject({ state: "active", restarts: 0 });
});

test("tenon-as lowers the operator to a client, and is no use to a plugin", async () => {
  expect((await client("bot").callTool(request("wallet.context"))).outputJson).toContain(
    '"caller":"client:bot"',
  );
  for (const name of ["", "plugin:wallet"]) {
    expect(await failureOf(client(name).listTools({}))).toMatchObject({ reason: "INVALID_NAME" });
  }
  const { address, token } = await asPlugin(broker, "narrow");
  expect(await attempt(channel(address, { token, as: "bot" }), ToolService.method.listTools)).toMatchObject(
    missing("tenon-as"),
  );
});

test("by default a plugin may write memories but call no tools, and [] allows nothing", async () => {
  expect((await broker.call("plain.note")).ids).toHaveLength(1);
  expect((await broker.call("plain.relay", { tool: "wallet.echo" })).error).toMatchObject(
    missing("tools.call"),
  );
  expect((await broker.call("wallet.note")).error).toMatchObject(missing("memory.write"));
});

test("a pattern limits what a plugin calls, lists and is told of", async () => {
  const { tools } = await asPlugin(broker, "narrow");
  expect(await idsOf(tools)).toEqual(["wallet.echo", "wallet.exit"]);
  const line = pipeline(tools);
  line.send(1, ...["wallet.echo", "wallet.info", "wallet.nothing", "wallet.enfo"].map((id) => request(id)));
  expect(await line.answer(1)).toBe("{}");
  expect(await line.answer(2)).toMatchObject(missing("tools.call:wallet.info"));
  expect(await line.answer(3)).toMatchObject(missing("tools.call:wallet.nothing"));
  expect((await line.answer(4)).message).toMatch(/nearest ids are wallet.echo, wallet.exit$/);
});

test.for([
  ["wallet.*", "wallet.a.b", true],
  ["wallet.*", "wallets.a", false],
  ["wallet.pay", "wallet.payout", false],
  ["*.read", "notes.read", true],
  ["a*a", "a", false],
  ["a.*b*b", "a.b", false],
])("the pattern %s on %s is %s", ([pattern, id, allowed]) => {
  expect(new Permissions([`tools.call:${pattern}`]).mayCall(id)).toBe(allowed);
});

test("min_trust, the tool's or the operator's, hides and refuses a tool until trust reaches it", async () => {
  const tools = client("payer");
  const notices = tools.watchTools({});
  await notices.next();
  expect(await failureOf(tools.callTool(request("wallet.pay")))).toMatchObject(
    denied("TRUST_TOO_LOW", "0.9 in wallet"),
  );
  expect(await failureOf(tools.callTool(request("plain.echo")))).toMatchObject(
    denied("TRUST_TOO_LOW", "0.7 in plain"),
  );
  expect(await idsOf(tools)).not.toContain("wallet.pay");
  await broker.trust.setTrust({ entity: "client:payer", domain: "wallet", score: 0.9 });
  expect((await notices.next()).done).toBe(false);
  expect(await idsOf(tools)).toContain("wallet.pay");
  expect((await tools.callTool(request("wallet.pay"))).outputJson).toBe("{}");
});

test("a plugin with a trust of 0 gets no calls, even the operator's", async () => {
  await broker.trust.setTrust({ entity: "plugin:plain", score: 0 });
  expect(await failureOf(broker.call("plain.echo"))).toMatchObject(denied("TRUST_TOO_LOW", "plugin:plain"));
  await broker.trust.setTrust({ entity: "plugin:plain", score: 0.5 });
  expect(await broker.call("plain.echo")).toEqual({});
});

test("a token ends with its launch, and so do the streams that it opened", async () => {
  const { tools } = await asPlugin(broker, "narrow");
  const [line, notices] = [pipeline(tools), tools.watchTools({})];
  await Promise.all([line.sync(), notices.next()]);
  await broker.admin.unloadPlugin({ name: "narrow" });
  expect(await line.ended).toMatchObject({ ...BAD_TOKEN, mayHaveRun: true });
  expect(await failureOf(notices.next())).toMatchObject(BAD_TOKEN);
  expect(await failureOf(tools.listTools({}))).toMatchObject(BAD_TOKEN);
});
