import { readFileSync } from "node:fs";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { WorkflowService } from "#gen/workflows";
import { DEFAULT_CLIENT_PERMISSIONS } from "../../../broker/base/names.js";
import { openStore } from "../../../broker/store/store.js";
import { run, source } from "../../jobs/workflows/support.js";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { rawPlugin } from "../../support/raw-plugins.js";
import { connect, holder } from "../access/support.js";

const HOP = readFileSync(new URL("hop_plugin.js", import.meta.url), "utf8");
const PLUGINS = ["deputy", "own"];
const ACTIVE = "home";
const STACKS = [ACTIVE, "work", "lab"];
const ACTIONS = ["memory.read", "memory.write", "trust.read", "trust.write", "graph.read", "graph.write"];
/** The plugin "own" has these. The plugin "deputy" acts as its caller. */
const OWN = ["memory.read", "memory.write", "trust.read", "graph.write", "operations", "tools.call"];

const broker = new TestBroker({
  files: {
    ...Object.fromEntries(PLUGINS.map((name) => [`plugins/${name}_plugin.js`, HOP.replace("NAME", name)])),
    ...rawPlugin("timer", "", { permissions: OWN }),
  },
  config: { plugins: { deputy: { act_as_caller: true }, own: { permissions: OWN } } },
});
const stepsTo = (plugin) => [{ id: "hop", tool: `${plugin}.hop`, input: "{{ inputs }}" }];

beforeAll(async () => {
  await broker.start();
  for (const id of STACKS) await broker.stub(StackService).createStack({ id });
  await broker.stub(StackService).useStack({ id: ACTIVE });
  for (const name of PLUGINS)
    await broker.stub(WorkflowService).addWorkflow({ source: source({ name, steps: stepsTo(name) }) });
});
afterAll(() => broker.close());

const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 3 }, rare);
const hopVia = (...ways) =>
  fc.record({
    via: fc.constantFrom(...ways),
    plugin: fc.constantFrom(...PLUGINS),
    stackId: mostly(fc.constant(undefined), fc.constantFrom(...STACKS)),
  });
const cases = fc.record({
  token: fc.record({
    permissions: fc
      .subarray([...DEFAULT_CLIENT_PERMISSIONS], { maxLength: 3 })
      .map((lacking) => DEFAULT_CLIENT_PERMISSIONS.filter((name) => !lacking.includes(name))),
    tools: mostly(fc.constant([]), fc.subarray(["deputy.*", "own.*", "workflow.*"], { minLength: 1 })),
    stackIds: fc.subarray(STACKS),
  }),
  route: fc
    .tuple(
      hopVia("call", "queue", "workflow", "inline", "restart"),
      fc.array(hopVia("call", "queue", "workflow", "restart"), { maxLength: 3 }),
    )
    .map(([first, rest]) => [first, ...rest])
    .filter((route) => route.filter(({ via }) => via === "restart").length <= 1),
  action: fc.constantFrom(...ACTIONS),
  stopped: mostly(fc.constant("never"), fc.constantFrom("before", "at the restart")),
});

/** What the docs promise: the stack that the action happens on, or nothing if it is refused on the way. */
function promised({ token, route, action, stopped }) {
  const limit = token.stackIds.length > 0 ? token.stackIds : STACKS;
  let rights = { ...token, isPlugin: false };
  let stack = limit.includes(ACTIVE) ? ACTIVE : limit[0];
  const has = (permission) => rights.permissions.includes(permission);
  const mayCall = (namespace) =>
    rights.tools.length > 0 ? rights.tools.includes(`${namespace}.*`) : has("tools.call");
  if (stopped === "before") return undefined;
  for (const { via, plugin, stackId = stack } of route) {
    if (!limit.includes(stackId) || (rights.isPlugin && stackId !== stack && stackId !== ACTIVE))
      return undefined;
    if (!mayCall(plugin) || (via === "workflow" && !mayCall("workflow"))) return undefined;
    if ((via === "queue" || via === "restart") && !has("operations")) return undefined;
    if (via === "restart" && stopped === "at the restart") return undefined;
    stack = stackId;
    if (plugin === "own") rights = { permissions: OWN, tools: [], isPlugin: true };
  }
  return has(action) ? stack : undefined;
}

const outcomeOf = ({ outputJson, failure }) =>
  failure ? { refused: failure.reason } : JSON.parse(outputJson);

/** Takes the first hop as the client, and the plugins take the rest. */
async function travel(client, { route: [{ via, plugin, stackId }, ...route], action }) {
  const inputJson = JSON.stringify({ route, action });
  if (via === "inline") return outcomeOf(await run(client, stepsTo(plugin), inputJson, { stackId }));
  const tool = via === "workflow" ? `workflow.${plugin}` : `${plugin}.hop`;
  if (via === "call" || via === "workflow") return client.call(tool, { route, action }, { stackId });
  const delayMs = via === "restart" ? 3_600_000 : 0;
  const { id } = await client.operations.queueOperation({ tool, inputJson, stackId, delayMs });
  return via === "restart" ? { pending: id } : outcomeOf(await client.operations.waitOperation({ id }));
}

const stop = (entity) => broker.trust.setTrust({ entity, score: 0 });
const waitFor = async (id) => outcomeOf(await broker.stub(OperationService).waitOperation({ id }));

/** Restarts the daemon, and makes all that was put off due. A broker fills the shared queue again from the table. */
async function restart() {
  await broker.stop();
  const store = await openStore(broker.database);
  await store.write((db) => db("operations").where({ state: "queued" }).update({ due_at: 0 }));
  if (ON_POSTGRES) await store.write((db) => db("graphile_worker._private_jobs").delete());
  await store.close();
  await broker.start();
}

test("on any route, a token gets what the docs promise it, and no more", async () => {
  const samples = fc.sample(cases, { seed: 12, numRuns: 200 });
  const outcomes = await Promise.all(
    samples.map(async (sample, index) => {
      const client = await holder(broker, `c${index}`, sample.token);
      if (sample.stopped === "before") await stop(`client:c${index}`);
      const outcome = await travel(client, sample).catch(({ reason }) => ({ refused: reason }));
      if (sample.stopped === "at the restart") await stop(`client:c${index}`);
      return outcome;
    }),
  );
  await restart();
  const seen = new Set();
  for (const [index, sample] of samples.entries()) {
    const { pending } = outcomes[index];
    const { stack, refused } = pending ? await waitFor(pending) : outcomes[index];
    expect(stack, JSON.stringify({ ...sample, refused })).toBe(promised(sample));
    // An inline workflow is checked for tools that its caller may call before it starts.
    seen.add(
      `${refused === "INVALID_FILE" ? "PERMISSION_MISSING" : (refused ?? "done")}${pending ? " later" : ""}`,
    );
  }
  const outcomesOfInterest = ["PERMISSION_MISSING", "STACK_FORBIDDEN", "TRUST_TOO_LOW", "done"];
  expect([...seen].sort()).toEqual(outcomesOfInterest.flatMap((outcome) => [outcome, `${outcome} later`]));
});

test("a token's stacks bind what a plugin queues for its call, even when another stack is active", async () => {
  const client = await holder(broker, "worker", { stackIds: ["work"] });
  const route = [
    { via: "queue", plugin: "own" },
    { via: "call", plugin: "deputy", stackId: ACTIVE },
  ];
  expect(await client.call("own.hop", { route, action: "memory.read" })).toEqual({
    refused: "STACK_FORBIDDEN",
  });
});

test("a plugin at trust 0 can do nothing of its own accord, and what it queued fails without a retry", async () => {
  const { env } = await broker.call("timer.info");
  const plugin = connect(env.TENON_ADDRESS, { token: env.TENON_TOKEN });
  const write = { tool: "own.hop", inputJson: JSON.stringify({ route: [], action: "memory.write" }) };
  const { id } = await plugin.operations.queueOperation({ ...write, delayMs: 3_600_000, retries: 5 });
  await stop("plugin:timer");
  for (const request of [
    () => plugin.memory.listMemories({}),
    () => plugin.operations.queueOperation(write),
    () => plugin.tools.callTool(write),
  ])
    expect(await failureOf(request())).toMatchObject({ reason: "TRUST_TOO_LOW" });
  await restart();
  expect(await broker.stub(OperationService).waitOperation({ id })).toMatchObject({
    attempts: 1,
    failure: { reason: "TRUST_TOO_LOW" },
  });
  expect((await broker.plugin("timer")).state).toBe("active");
});
