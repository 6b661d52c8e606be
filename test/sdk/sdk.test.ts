import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Code, connect, Reason } from "#sdk";
import { dropEventsUntil } from "../../broker/store/events.js";
import { openStore } from "../../broker/store/store.js";
import { prepareBroker, ROOT, TestBroker } from "../support/broker.js";
import { failureOf } from "../support/failure.js";

const KIT = readFileSync(join(import.meta.dirname, "kit_plugin.js"), "utf8");
const guide = readFileSync(join(ROOT, "docs/guides/typescript.md"), "utf8");
const [GUIDE_PLUGIN, GUIDE_CLIENT] = Array.from(guide.matchAll(/```js\n(.*?)```/gs), ([, code]) => code);
const LIMIT = 2_000_000;

const broker = new TestBroker({
  files: { "plugins/kit_plugin.js": KIT, "plugins/words_plugin.js": GUIDE_PLUGIN },
  config: {
    settings: { locale: "en" },
    limits: { max_payload_bytes: LIMIT },
    plugins: { kit: { config: { zero: 0 }, permissions: ["memory.read", "memory.write", "tools.call"] } },
  },
});
const client = connect({ address: broker.address });
beforeAll(() => broker.start());
afterAll(() => {
  client.close();
  return broker.close();
});

const events = async () => (await client.call("kit.events")).events;
const log = async () => (await broker.cli(["plugin", "logs", "kit"])).stdout;

/** A call that is known to be running, and what cancels it. */
function running(on, tool = "kit.wait", input = {}) {
  const controller = new AbortController();
  return new Promise((resolve, reject) => {
    const onProgress = (progress) => resolve({ progress, outcome, cancel: () => controller.abort() });
    const outcome = failureOf(on.call(tool, input, { signal: controller.signal, onProgress }));
    outcome.then(reject);
  });
}

test("the guide's plugin and client run, and the client exits unclosed", async () => {
  const source = GUIDE_CLIENT.replace("tenon-sdk", join(ROOT, "sdk-ts/dist/index.js"));
  const args = ["--input-type=module", "--eval", source];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: broker.env });
  expect(stdout).toBe("3 words, counted by plugin:words\n");
});

describe("schemas", () => {
  test("defaults, transforms and refinements apply on the way in, and the output is parsed", async () => {
    const output = await client.call("kit.parse", { words: "a b", pair: [1, "x"] });
    expect(output).toEqual({ words: ["a", "b"], even: 2, unit: "word" });
    expect(await client.call("kit.plain")).toEqual({ result: 7 });
    expect(await failureOf(client.call("kit.parse", { words: "", even: 3 }))).toMatchObject({
      code: Code.InvalidArgument,
      violations: [{ path: "/even", message: "must be even" }],
    });
    const tuple = await failureOf(client.call("kit.parse", { words: "", pair: ["x", 1] }));
    expect(tuple).toMatchObject({ reason: "INVALID_INPUT", mayHaveRun: false });
    expect(await failureOf(client.call("kit.wrong"))).toMatchObject({
      code: Code.Internal,
      violations: [{ path: "/n" }],
    });
  });

  test("a result that is no object is wrapped, and so is its recursive schema", async () => {
    expect(await client.call("kit.forest")).toEqual({ result: [{ children: [{ children: [] }] }] });
  });

  test("every field of a definition arrives, and a bad one costs only its tool", async () => {
    const [{ id, definition }] = await client.listTools({ category: "misc" });
    expect(definition).toMatchObject({ title: "Title", description: "Description", readOnly: true });
    expect(definition).toMatchObject({ idempotent: true, timeoutMs: 5000, minTrust: 0.25 });
    expect(id).toBe("elsewhere.all.fields");
    expect(await client.call(id)).toEqual({ workflowState: {} });
    expect((await client.listTools()).filter((tool) => /dated|untimely/.test(tool.id))).toEqual([]);
    expect(await log()).toMatch(/dated is left out: Date.*untimely is left out: .*timeout_ms/s);
  });
});

describe("calls", () => {
  test("large numbers stay exact", async () => {
    const text = '{"id": 9007199254740993, "n": 1.0}';
    expect(await client.callJson("kit.echo", text)).toBe(text);
    expect(await client.callJson("kit.big", "{}")).toBe('{"id":9007199254740993}');
  });

  test("a thousand at once each get their own answer", async () => {
    const inputs = Array.from({ length: 1000 }, (_, n) => ({ n }));
    expect(await Promise.all(inputs.map((input) => client.call("kit.echo", input)))).toEqual(inputs);
  });

  test("whatever goes wrong fails its own call alone", async () => {
    const bystander = await running(client);
    const fill = (length) => ({ text: "x".repeat(length) });
    const tooLarge = [Code.ResourceExhausted, "limits.max_payload_bytes"];
    for (const [tool, input, options, code, message] of [
      ["kit.fail", {}, {}, Code.Unknown, "it broke"],
      ["kit.fail", { how: "coded" }, {}, Code.NotFound, "no such book"],
      ["kit.fail", { how: "bare" }, {}, Code.Unknown, "null prototype"],
      ["kit.fail", { how: "huge" }, {}, Code.Unknown, "xxx"],
      ["kit.fail", { how: "circular" }, {}, Code.Internal, "/loop: JSON cannot hold a circular reference"],
      ["kit.echo", { tags: new Set([1]) }, {}, Code.InvalidArgument, "/tags: JSON cannot hold"],
      ["kit.fail", { how: "workflow" }, {}, Code.FailedPrecondition, "readsWorkflowState: true"],
      ["kit.fill", { length: LIMIT }, {}, ...tooLarge],
      ["kit.fill", { length: LIMIT * 10 }, {}, ...tooLarge],
      ["kit.echo", fill(LIMIT), {}, ...tooLarge],
      ["kit.echo", fill(LIMIT * 10), {}, ...tooLarge],
      ["kit.echo", {}, { timeoutMs: Number.NaN }, Code.InvalidArgument, "timeoutMs"],
      ["kit.echo", {}, { stackId: 7 }, Code.InvalidArgument, "stackId"],
      ["kit.wait", {}, { timeoutMs: 20.5 }, Code.DeadlineExceeded, "kit.wait"],
    ]) {
      const error = await failureOf(client.call(tool, input, options));
      expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
      if (tool === "kit.echo") expect(error.mayHaveRun).toBe(false);
    }
    expect((await client.call("kit.echo", fill(LIMIT - 100))).text).toHaveLength(LIMIT - 100);
    bystander.cancel();
    expect(await bystander.outcome).toMatchObject({ code: Code.Cancelled, mayHaveRun: true });
    expect(await log()).toMatch(/fail: Error: it broke\n.*kit_plugin\.js/);
  });

  test("progress comes up through a tool that calls a tool, and cancellation goes down", async () => {
    const before = (await events()).length;
    const call = await running(client, "kit.relay", { to: "kit.wait" });
    expect(call.progress.done).toBe(1);
    call.cancel();
    await expect.poll(async () => (await events()).slice(before)).toContain("aborted");
    expect((await client.call("kit.relay", { to: "kit.context" })).caller).toBe("plugin:kit");
  });

  test("a call that is cancelled before it is sent never runs", async () => {
    const controller = new AbortController();
    const early = failureOf(client.call("kit.wait", {}, { signal: controller.signal }));
    controller.abort();
    const late = failureOf(client.call("kit.wait", {}, { signal: controller.signal }));
    for (const error of [await early, await late])
      expect(error).toMatchObject({ code: Code.Cancelled, mayHaveRun: false });
  });

  test("close cancels what is open and refuses what follows", async () => {
    const other = connect({ address: broker.address });
    const call = await running(other);
    other.close();
    expect(await call.outcome).toMatchObject({ code: Code.Cancelled, mayHaveRun: true });
    expect(await failureOf(other.call("kit.echo"))).toMatchObject({ code: Code.FailedPrecondition });
  });
});

test("the context knows the call, and follows a changed secret", async () => {
  await broker.admin.setPluginSecret({ name: "kit", key: "KEY", value: "s3" });
  await expect.poll(events).toContain("secret s3");
  const reader = connect({ address: broker.address, as: "reader" });
  onTestFinished(() => reader.close());
  expect(await reader.call("kit.context", {}, { thinkingMode: "low" })).toEqual({
    name: "kit",
    caller: "client:reader",
    stack: "default",
    thinking: "low",
    settings: { locale: "en" },
    dataDir: join(broker.home.dataDir, "kit"),
    config: [0, "default"],
    secrets: ["s3", null],
  });
});

test("a watcher sees tools replaced while the plugin runs", async () => {
  const controller = new AbortController();
  for await (const tools of client.watchTools({ signal: controller.signal })) {
    if (tools.some((tool) => tool.id === "kit.grown")) controller.abort();
    else await client.call("kit.grow");
  }
  expect(await client.call("kit.grown")).toEqual({ result: "new" });
});

describe("memory and trust", () => {
  test("all seven kinds are written, and read back as plain data", async () => {
    const labels = { tags: ["t"], context: "zoo" };
    const first = await client.episode("Feed the okapi", "Fed", { ...labels, lessons: ["Leaves"] });
    await client.belief("The okapi is shy", { ...labels, confidence: 0, derivedFrom: [first] });
    await client.value("Care", "Every okapi counts", { ...labels, priority: 90 });
    await client.goal("Weigh the okapi", { ...labels, priority: "high" });
    await client.note("okapi note", { ...labels, noteType: "aside" });
    await client.relationship("okapi", { ...labels, trustLevel: 0.9, entityType: "animal" });
    await client.raw("okapi raw", labels);
    const matches = await client.search("okapi", { context: "zoo" });
    expect(Object.fromEntries(matches.map(({ memory }) => [memory.kind, memory]))).toMatchObject({
      episode: { id: first, lessons: ["Leaves"], source: "operator", createdAt: expect.any(Date), ...labels },
      belief: { confidence: 0, derivedFrom: [first] },
      value: { priority: 90 },
      goal: { priority: "high" },
      note: { noteType: "aside" },
      relationship: { trustLevel: 0.9 },
      raw: { content: "okapi raw" },
    });
    expect(JSON.stringify(matches)).not.toContain("$typeName");
    expect(await client.search("okapi", { recordTypes: ["goal", "raw"], limit: 1 })).toHaveLength(1);
    expect(await client.getGoals({ context: "zoo" })).toMatchObject([{ title: "Weigh the okapi" }]);
    expect(await client.getRelationships({ minTrust: 0.9 })).toMatchObject([{ otherEntityId: "okapi" }]);
    expect(await failureOf(client.value("a", "b", { priority: -1 }))).toMatchObject({
      code: Code.InvalidArgument,
      message: expect.stringContaining("priority"),
    });
  });

  test.each([new Date("never"), new Date(8e15), "2023-05-08"])(
    "the time %s is refused by name",
    async (time) => {
      const refusal = (name) => ({ code: Code.InvalidArgument, message: expect.stringContaining(name) });
      expect(await failureOf(client.note("a", { occurredAt: time }))).toMatchObject(refusal("occurredAt"));
      expect(await failureOf(client.search("a", { occurredSince: time }))).toMatchObject(
        refusal("occurredSince"),
      );
    },
  );

  test("trust is set and read", async () => {
    const id = await client.trustSet("almanac", "weather", 0, { evidence: "Wrong twice" });
    expect(await client.trustGet("almanac")).toMatchObject([
      { id, domain: "weather", score: 0, evidence: "Wrong twice" },
    ]);
  });

  test("a tool's requests belong to its call, and end with it", async () => {
    const { result: id } = await client.call("kit.remember");
    expect(await client.search("kit")).toMatchObject([{ memory: { id, source: "plugin:kit" } }]);
    await client.call("kit.late");
    await expect.poll(events).toContain("FailedPrecondition");
  });
});

describe("events", () => {
  async function read(options) {
    const all = [];
    for await (const event of client.events.subscribe({ follow: false, ...options })) all.push(event);
    return all;
  }

  test("a plugin subscribes from its activation, and emits", async () => {
    const ping = await client.events.emit("ping", { n: 1 });
    expect(ping).toEqual({ type: "operator/ping", cursor: expect.any(String) });
    const pongs = client.events.subscribe({ types: ["*/pong"], after: ping.cursor });
    expect((await pongs.next()).value).toEqual({
      cursor: expect.any(String),
      type: "plugin:kit/pong",
      source: "plugin:kit",
      stackId: "default",
      time: expect.any(Date),
      data: { n: 1 },
    });
    await client.events.emit("ping", { n: 2 });
    expect((await pongs.next()).value.data).toEqual({ n: 2 });
    await pongs.return(undefined);
    expect(await read({ types: ["*/pong"], last: 1 })).toMatchObject([{ data: { n: 2 } }]);
    expect(await failureOf(read({ stackId: "nowhere" }))).toMatchObject({ reason: Reason.StackNotFound });
  });

  test.each(["abort", "close"])("%s ends the loop, in a batch or in a wait", async (how) => {
    for (const last of [1, 2]) {
      await client.events.emit("tick");
      const other = connect({ address: broker.address });
      onTestFinished(() => other.close());
      const controller = new AbortController();
      const ticks = other.events.subscribe({ types: ["*/tick"], last, signal: controller.signal });
      expect((await ticks.next()).value.data).toEqual({});
      if (how === "abort") controller.abort();
      else other.close();
      expect((await ticks.next()).done).toBe(true);
    }
  });

  test("a reader is told what it missed, and goes on with the oldest event that is kept", async () => {
    const emit = async () => (await client.events.emit("step")).cursor;
    const [after, lost, kept] = [await emit(), await emit(), await emit()];
    const store = await openStore(broker.database);
    onTestFinished(() => store.close());
    await store.write((db) => dropEventsUntil(db, Number(lost)));

    const types = ["*/step"];
    const error = await failureOf(read({ types, after }));
    expect(error).toMatchObject({ code: Code.DataLoss, reason: Reason.EventsMissed });
    const { cursor } = JSON.parse(error.detailsJson);
    expect(await read({ types, after: cursor })).toMatchObject([{ cursor: kept }]);
    const told = [];
    expect(await read({ types, after, onMissed: (at) => told.push(at) })).toMatchObject([{ cursor: kept }]);
    expect(told).toEqual([cursor]);
  });
});

test("a client outlives its daemon, says which calls may have run, and replays none", async () => {
  const own = prepareBroker({ ownProcess: true, files: { "plugins/kit_plugin.js": KIT } });
  const survivor = connect({ address: own.address });
  onTestFinished(() => survivor.close());
  const unreached = { code: Code.Unavailable, mayHaveRun: false };
  expect(await failureOf(survivor.call("kit.echo"))).toMatchObject(unreached);
  await own.start();
  const call = await running(survivor);
  await own.stop("SIGKILL");
  expect(await call.outcome).toMatchObject({ code: Code.Unavailable, mayHaveRun: true });
  expect(await failureOf(survivor.call("kit.echo"))).toMatchObject(unreached);
  await own.start();
  expect(await survivor.call("kit.events")).toEqual({ events: [] });
});

test("a workflow runs from its text", async () => {
  const yaml = 'name: once\nsteps: [{ id: echo, tool: kit.echo, input: { n: "{{ inputs.n }}" } }]';
  expect(await client.workflows.runYaml(yaml, { n: 1 })).toEqual({ n: 1 });
});

test.each(["throw", "reject"])(
  "an uncaught %s ends the process, and leaves its stack in the log",
  async (how) => {
    await expect.poll(() => client.call("kit.plain")).toEqual({ result: 7 });
    expect(await failureOf(client.call("kit.die", { how }))).toMatchObject({ code: Code.Unavailable });
    await expect.poll(log).toMatch(new RegExp(`Error: stray ${how}\n.*kit_plugin\\.js`));
  },
);
