import { ScalarType } from "@bufbuild/protobuf";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { ImportService } from "#gen/import";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { WorkflowService } from "#gen/workflows";
import { Code } from "#sdk/errors";
import { sharedBroker } from "../../support/lab.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { messageOf, noProtobuf, oddJson, oddText, runs } from "./arbitraries.js";
import { allMethods, Wire } from "./wire.js";

const TARGET = `
  plugin.tools = { echo: plugin.tools.echo, strict: plugin.tools.echo };
  plugin.definitions.strict = { inputSchemaJson: '{"type":"object","additionalProperties":false}' };
  plugin.registration.commands = [{ name: "run" }];
  plugin.on.runCommand = () => ({ case: "exitCode", value: 0 });
`;
const broker = sharedBroker({ files: { ...rawPlugin("target", TARGET), ...rawPlugin("bystander") } });

/** A plugin's source would make the daemon read a path, run a command or dial out. */
const omits = ({ parent, oneof }) => parent.name === "AddPluginRequest" && oneof?.name === "source";
/** What takes things away goes last, so that the others find them. */
const REMOVES = /^(Delete|Forget|Remove|Unload|Detach|Revoke|Use)/;
/** An RPC that has not ended after this long is taken to hang, which fails the test. */
const HANG_MS = 20_000;

const methods = (await allMethods()).sort(
  (a, b) => Number(REMOVES.test(a.name)) - Number(REMOVES.test(b.name)),
);
const workflow = (name, step = {}) =>
  JSON.stringify({ name, steps: [{ id: "a", tool: "target.echo", input: {}, ...step }] });
const ids = {};
let wire: Wire;

beforeAll(async () => {
  await broker
    .stub(StackService)
    .createStack({ id: "main" })
    .catch(({ code }) => expect(code).toBe(Code.AlreadyExists));
  await broker.stub(StackService).useStack({ id: "main" });
  const graph = broker.stub(GraphService);
  const [from, to] = [await graph.createNode({ label: "a" }), await graph.createNode({ label: "b" })];
  const edge = await graph.createEdge({ label: "a", sourceNodeId: from.id, targetNodeId: to.id });
  const template = await graph.createTemplate({ name: "a", type: "node", schemaJson: "{}" });
  const goal = { kind: { case: "goal", value: { title: "a" } } };
  const memories = await broker.memory.writeMemories({ records: [goal, goal] });
  const operation = await broker.stub(OperationService).queueOperation({ tool: "target.echo" });
  await broker.stub(ImportService).importDocument([{ name: "a.txt", content: Buffer.from("a") }]);
  const { documents } = await broker.stub(ImportService).listDocuments({});
  await broker.stub(WorkflowService).addWorkflow({ source: { yaml: workflow("target") } });
  ids.graph = [from.id, to.id, edge.id, template.id];
  ids.memory = memories.ids;
  ids.import = [documents[0].id];
  ids.operations = [operation.id];
  ids.stacks = ["main", "other"];
  for await (const { event } of broker
    .stub(WorkflowService)
    .runWorkflow({ workflow: { case: "name", value: "target" } })) {
    ids.workflows ??= [event.value.id];
  }
  wire = new Wire(broker.address);
});
afterAll(() => wire?.close());

const WORDS = {
  stack_id: ["main"],
  stack_ids: ["main"],
  name: ["target", "a", "a.csv", "a.json", "a.html"],
  plugin: ["target"],
  command: ["run"],
  tool: ["target.echo", "target.strict", "workflow.target"],
  permissions: ["tools.call", "memory.read"],
  type: ["node", "edge"],
  direction: ["", "out", "in", "both"],
  status: ["active", "completed"],
  state: ["queued", "succeeded"],
  record_types: ["goal", "note"],
  mode: ["", "keyword", "hybrid"],
  corpora: ["memory", "documents", "graph"],
  format: ["", "text", "csv", "json"],
  role: ["user"],
  decision: ["accept", "reject"],
  source: ["plugin:target", "operator"],
  sources: ["plugin:target"],
  parent_call_id: [""],
};

function likely({ name, parent, scalar }) {
  if (scalar !== ScalarType.STRING) return undefined;
  const allIds = Object.values(ids).flat();
  if (name in WORDS) return fc.constantFrom(...WORDS[name]);
  if (name === "page_token") {
    const forged = fc.oneof(oddJson, oddText).map((text) => Buffer.from(text).toString("base64url"));
    return fc.oneof(fc.constantFrom(...allIds, "0", "9".repeat(30), "-".repeat(36)), forged);
  }
  if (name === "yaml") {
    const key = fc.constantFrom("id", "tool", "input", "if", "for_each", "retries", "timeout", "needs");
    const value = fc.oneof(
      oddText,
      oddText.map((text) => `{{ ${text} }}`),
      fc.jsonValue({ maxDepth: 1 }),
    );
    return fc.dictionary(key, value, { maxKeys: 1 }).map((step) => workflow("other", step));
  }
  if (name.endsWith("_json")) return fc.constant("{}");
  if (/(^|_)ids?$|derived_from|supersedes/.test(name))
    return fc.constantFrom(...(ids[parent.file.name.split("/").at(-1)] ?? allIds));
  return fc.constant("a");
}

/** Every RPC must end by itself with a status, but for the streams that the protos say stay open. */
async function expectHandled(method, messages) {
  const rpc = wire.open(method, messages);
  let hung = false;
  const timer = setTimeout(() => {
    hung = true;
    rpc.cancel();
  }, HANG_MS);
  const staysOpen = ["WatchTools", "DebugPlugin"].includes(method.name) || messages[0]?.follow === true;
  try {
    if (staysOpen) {
      // An empty log gives a follower no first message, so there the same request must end without `follow`.
      if (method.name === "ReadPluginLog") await expectHandled(method, [{ ...messages[0], follow: false }]);
      else await rpc.answered();
      rpc.cancel();
    }
    const { code, message } = await rpc.outcome();
    expect(hung, `${method.name} hangs`).toBe(false);
    expect([Code.Internal, Code.Unknown], message).not.toContain(code);
    if (!staysOpen) expect(code, `${method.name} ends with a status`).not.toBeNaN();
    return code;
  } finally {
    clearTimeout(timer);
  }
}

test.for(methods.map((method) => [method.name, method]))("%s survives any input", async ([, method]) => {
  const logged = broker.log.length;
  const message = messageOf(method.input, { likely, omits });
  const takesMany = ["client_streaming", "bidi_streaming"].includes(method.methodKind);
  const messages = takesMany ? fc.array(message, { maxLength: 3 }) : fc.tuple(message);
  const property = fc.asyncProperty(messages, async (sent) => void (await expectHandled(method, sent)));
  await fc.assert(property, runs(method.input.fields.length === 0 ? 0.1 : 5));

  const [garbage] = fc.sample(noProtobuf, { ...runs(1), numRuns: 1 });
  const code = await expectHandled(method, [garbage]);
  const isForPlugins = ["Attach", "GetAccessToken", "Elicit"].includes(method.name);
  expect(code).toBe(isForPlugins ? Code.PermissionDenied : Code.InvalidArgument);

  expect(await broker.call("bystander.echo", { n: 1 })).toEqual({ n: 1 });
  expect(broker.log.slice(logged).filter(({ err }) => err)).toEqual([]);
});
