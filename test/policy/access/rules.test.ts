import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TokenService } from "#gen/tokens";
import { Code } from "#sdk/errors";
import { Channel, responses } from "#sdk/wire/channel";
import { DEFAULT_CLIENT_PERMISSIONS } from "../../../broker/base/names.js";
import { policyOf } from "../../../broker/policy/rpc-policies.js";
import { ROOT, TestBroker } from "../../support/broker.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { WebChannel } from "../../support/web-channel.js";

const graphRules = (need, verbs) =>
  Object.fromEntries(
    ["Node", "Edge", "Template"].flatMap((kind) => verbs.map((verb) => [verb.replace("_", kind), need])),
  );
const all = (need, names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, need]));

/** What each RPC needs: a permission (any one, of a list), or to be the operator or a plugin. */
const RULES = {
  AdminService: all(
    "operator",
    `GetStatus ListPlugins AddPlugin LoadPlugin ReloadPlugin UnloadPlugin RemovePlugin ReadPluginLog
     GetPluginConfig SetPluginConfig SetPluginSecret RunPluginCommand UpdatePlugin RollBackPlugin DebugPlugin
     ListSecrets DeleteSecret RotateSecretKey ReloadConfig ListRules CheckRules ListWithheldTools AcceptTools`,
  ),
  ApprovalService: all("approve", "ListApprovals GetApproval ApproveCall DenyCall"),
  ArchiveService: all("operator", "ExportStack ImportStack BackUpDatabase BackUpHome"),
  AuditService: all("operator", "ListAuditRecords"),
  CallLogService: all("operator", "ReadCallLog GetCall GetCallStats"),
  ConsoleService: all("operator", "CreateConsoleLink ListConsoleSessions EndConsoleSessions"),
  EventService: {
    ReadEvents: ["memory.read", "graph.read", "trust.read", "import", "operations", "approve"],
    EmitEvent: "memory.write",
  },
  GraphService: {
    ...graphRules("graph.read", ["Get_", "Get_s", "List_s", "Count_s"]),
    ...graphRules("graph.write", ["Create_", "Update_", "Delete_"]),
    ...all("graph.read", "GetNeighbours FindShortestPath"),
  },
  IdentityService: { GetIdentity: "anyone" },
  ImportService: all(
    "import",
    "ImportDocument UploadDocument GetDocument ListDocuments DeleteDocument ListDocumentPaths DeleteDocumentPath",
  ),
  LlmService: all("llm", "Chat QueueChat WaitChat Embed"),
  MemoryService: {
    ...all("memory.read", "SearchMemories GetMemory ListMemories GetRelationships GetGoals LoadMemory"),
    ...all("memory.write", "WriteMemories SetGoalStatus ForgetMemories SettleDispute"),
    ...all("operator", "ConfirmMemories GetLineage"),
  },
  OperationService: all(
    "operations",
    "QueueOperation GetOperation WaitOperation WatchOperation CancelOperation ListOperations",
  ),
  MountService: { ...all("operator", "BeginLogin FinishLogin"), ...all("plugin", "GetAccessToken Elicit") },
  PluginProtocol: { Attach: "plugin" },
  SearchService: { Search: ["memory.read", "graph.read"] },
  StackService: all("operator", "ListStacks CreateStack UseStack DetachStack DeleteStack"),
  TokenService: all("operator", "CreateToken ListTokens RevokeTokens ListPermissions"),
  ToolService: all("tools.call", "ListTools SearchTools WatchTools CallTool StreamTool Pipeline"),
  TriggerService: all("operator", "ListTriggers PauseTriggers ResumeTriggers FireTrigger"),
  TrustService: {
    SetTrust: "trust.write",
    ...all("trust.read", "GetTrust GetTrustHistory"),
    ...all("operator", "GetTrustImpact ListTrustSuggestions ListSources"),
  },
  WorkflowService: {
    ...all("operator", "AddWorkflow RemoveWorkflow"),
    ...all("tools.call", "GetWorkflow GetWorkflowSchema"),
    ...all(
      "tools.call",
      "CheckWorkflow RunWorkflow ListWorkflows ListWorkflowRuns GetWorkflowRun ListWorkflowCalls CancelWorkflowRun",
    ),
  },
};

/** What a handler asks for besides. */
const ALSO_NEEDS = { QueueOperation: "tools.call" };

const PROTOS = join(ROOT, "proto/tenon/v1");
const modules = await Promise.all(
  readdirSync(PROTOS).map(
    (file) => import(createRequire(import.meta.url).resolve(`#gen/${basename(file, ".proto")}`)),
  ),
);
const methods = modules
  .flatMap((exported) => Object.values(exported).filter(({ kind }) => kind === "service"))
  .flatMap((service) => service.methods);
const nameOf = (method) => `${method.parent.name}/${method.name}`;
const needOf = (method) => RULES[method.parent.name]?.[method.name];

const PLUGIN_PERMISSIONS = ["memory.read", "trust.write"];
const broker = new TestBroker({
  args: ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"],
  files: {
    ...rawPlugin("running", "", { permissions: PLUGIN_PERMISSIONS }),
    ...rawPlugin("unloaded", "", { permissions: PLUGIN_PERMISSIONS }),
  },
});
const addresses = {};
const tokens = {};

const REMOTE = ["tcp", "Connect", "gRPC-Web"];
const CALLERS = {
  "no token": { kind: "operator", on: ["operator"] },
  "the operator as a client": {
    kind: "client",
    on: ["operator"],
    as: "lowered",
    has: DEFAULT_CLIENT_PERMISSIONS,
  },
  "an unknown token": { on: [] },
  "a revoked token": { on: [] },
  "a client at trust 0": {
    kind: "client",
    on: ["operator", ...REMOTE],
    has: DEFAULT_CLIENT_PERMISSIONS,
    stopped: true,
  },
  "a plugin": { kind: "plugin", on: ["operator", "plugins"], has: PLUGIN_PERMISSIONS },
  "an unloaded plugin": { on: [] },
  ...Object.fromEntries(
    DEFAULT_CLIENT_PERMISSIONS.map((name) => [
      `a client with only ${name}`,
      { kind: "client", on: ["operator", ...REMOTE], has: [name] },
    ]),
  ),
};

beforeAll(async () => {
  await broker.start();
  const { env } = await broker.call("running.info");
  tokens["a plugin"] = env.TENON_TOKEN;
  tokens["an unloaded plugin"] = (await broker.call("unloaded.info")).env.TENON_TOKEN;
  await broker.admin.unloadPlugin({ name: "unloaded" });
  const service = broker.stub(TokenService);
  tokens["an unknown token"] = "tenon_00000000_unknown";
  tokens["a revoked token"] = (await service.createToken({ name: "revoked" })).value;
  await service.revokeTokens({ idOrName: "revoked" });
  tokens["a client at trust 0"] = (await service.createToken({ name: "stopped" })).value;
  await broker.trust.setTrust({ entity: "client:stopped", score: 0 });
  for (const name of DEFAULT_CLIENT_PERMISSIONS) {
    const { value } = await service.createToken({ name: "limited", permissions: [name] });
    tokens[`a client with only ${name}`] = value;
  }
  const { listenAddress: tcp, httpUrl: http } = await broker.admin.getStatus({});
  Object.assign(addresses, { operator: broker.address, plugins: env.TENON_ADDRESS, tcp, http });
});
afterAll(() => broker.close());

function expected(method, caller, listener) {
  const isLocal = method.parent.methods.every((other) => ["operator", "plugin"].includes(needOf(other)));
  if (REMOTE.includes(listener) && isLocal) return "not served";
  if (!caller.on.includes(listener)) return "unauthenticated";
  const need = needOf(method);
  // A Pipeline answers for each of its calls, and this one carries none.
  if (caller.stopped && need !== "plugin") return method.name === "Pipeline" ? "let in" : "distrusted";
  if (need === "operator" || need === "plugin") return caller.kind === need ? "let in" : "denied";
  if (caller.kind === "operator" || need === "anyone") return "let in";
  const has = (permission) => permission === undefined || caller.has.includes(permission);
  return [need].flat().some(has) && has(ALSO_NEEDS[method.name]) ? "let in" : "denied";
}

/** Whatever a handler makes of an empty request, a caller that reaches it was let in. */
async function outcome(channel, method) {
  const rpc = channel.stub(method.parent)[method.localName];
  try {
    if (method.methodKind === "unary") await rpc({});
    else if (method.methodKind === "client_streaming") await rpc([]);
    else {
      const withNoRequests = () => (channel instanceof Channel ? responses(rpc().end()) : rpc([]));
      const stream = method.methodKind === "server_streaming" ? rpc({}) : withNoRequests();
      for await (const _ of stream) break;
    }
  } catch (error) {
    if (error.code === Code.Unimplemented) return "not served";
    if (error.code === Code.Unauthenticated) return "unauthenticated";
    if (error.reason === "TRUST_TOO_LOW") return "distrusted";
    if (error.code === Code.PermissionDenied) return "denied";
    if (!error.reason || error.code === Code.Internal) throw error;
  }
  return "let in";
}

test("each RPC in proto/ has a rule, and each rule an RPC", () => {
  const declared = readdirSync(PROTOS).flatMap(
    (file) => readFileSync(join(PROTOS, file), "utf8").match(/^\s*rpc /gm) ?? [],
  );
  expect(methods).toHaveLength(declared.length);
  const ruled = Object.entries(RULES).flatMap(([service, rpcs]) =>
    Object.keys(rpcs).map((rpc) => `${service}/${rpc}`),
  );
  expect(methods.map(nameOf).sort()).toEqual(ruled.sort());
});

test("each of the operator's RPCs is audited, unless it only reads the daemon's own state", () => {
  const administers = (method) =>
    ["operator", "approve"].includes(needOf(method)) && !/^(Get|List|Read|Check)/.test(method.name);
  expect(methods.filter((method) => policyOf(method).audited).map(nameOf)).toEqual(
    methods.filter(administers).map(nameOf),
  );
});

const cases = ["operator", "plugins", ...REMOTE].flatMap((listener) =>
  Object.keys(CALLERS).map((name) => [name, listener]),
);

test.each(cases)("%s, on the %s listener, gets what the rules say", async (name, listener) => {
  const caller = CALLERS[name];
  const identity = { token: tokens[name], as: caller.as };
  const channel = addresses[listener]
    ? new Channel(addresses[listener], identity)
    : new WebChannel(addresses.http, { ...identity, protocol: listener });
  const table = async (judge) =>
    Object.fromEntries(
      await Promise.all(methods.map(async (method) => [nameOf(method), await judge(method)])),
    );
  const outcomes = await table((method) => outcome(channel, method)).finally(() => channel.close());
  expect(outcomes).toEqual(await table((method) => expected(method, caller, listener)));
});
