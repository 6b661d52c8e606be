import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { EventService } from "#gen/events";
import { MemoryService } from "#gen/memory";
import { StackService } from "#gen/stacks";
import { TriggerService } from "#gen/triggers";
import { TrustService } from "#gen/trust";
import { WorkflowService } from "#gen/workflows";
import { nextTimeMs } from "../../../broker/jobs/triggers/schedules.js";
import { toColumn } from "../../../broker/store/rows.js";
import { openStore } from "../../../broker/store/store.js";
import { ApiBroker } from "../../api/http/support.js";
import { failureOf } from "../../support/failure.js";
import { channel } from "../../support/lab.js";
import { note } from "../../support/memory.js";
import { LAB, source } from "../workflows/support.js";
import { add, ECHO, endedRuns, runsOf, signedAsStandard, signedByGitHub, triggersOf } from "./support.js";

const PICKY = `
import { definePlugin } from "tenon-sdk";
export default definePlugin({
  name: "picky",
  version: "1.0.0",
  tools: {
    serve: { minTrust: 0.5, run: () => ({}) },
    overreach: { run: (_, context) => context.note("by a deputy").then((id) => ({ id })) },
  },
});`;

const broker = new ApiBroker({
  builtins: true,
  files: { ...LAB, "plugins/picky_plugin.js": PICKY },
  config: {
    limits: { max_trigger_depth: 4, max_trigger_runs: 10, max_queued_operations: 20 },
    rate_limits: { "client:slow": { per_second: 0.001, burst: 1 } },
    plugins: { picky: { act_as_caller: true } },
  },
});
beforeAll(() => broker.start());
afterAll(() => broker.close());

const steering = () => broker.stub(TriggerService);
const as = async (name: string) => channel(broker.address, { token: await broker.token(name) });
const write = (records: object[], from = broker, stackId?: string) =>
  from.stub(MemoryService).writeMemories({ records, stackId });
const tagged = (tag: string, content = tag) => note(content, { tags: [tag] });
const onTag = (tag: string) => [
  { event: "memory.written", if: `'${tag}' in event.tags`, input: { text: "{{ event.content }}" } },
];
const remember = (tag: string, more = {}) => [
  { id: "write", tool: "memory.remember", input: { content: "again", tags: [tag] }, ...more },
];
const problemOf = async (name: string) => (await triggersOf(broker, name))[0].problem;

describe("workflow check", () => {
  test.each([
    [{ schedule: "0 25 * * *" }, /w\.yaml:3: "0 25 \* \* \*" is not a schedule/],
    [{ schedule: "0 0 30 2 *" }, /no date fits it/],
    [{ schedule: "2030-01-01T00:00:00" }, /is not a schedule/],
    [{ schedule: "@daily", timezone: "Berlin" }, /w\.yaml:4: there is no time zone "Berlin"/],
    [{ event: "memory.writen" }, /there is no event "memory.writen".*memory\.written/],
    [{ event: "node.*", stack: "work" }, /works on the event's stack/],
    [{ event: "node.*", webhook: {} }, /one of schedule, event and webhook/],
    [{ input: {} }, /one of schedule, event and webhook/],
    [{ event: "node.*", if: "inputs.x" }, /a trigger has only `event`/],
    [{ webhook: {}, input: { count: "many" } }, /bad input for workflow\.w: \/count/],
  ])("refuses %j", async (trigger, message) => {
    const input_schema = { type: "object", properties: { count: { type: "integer" } } };
    const checking = broker
      .stub(WorkflowService)
      .checkWorkflow({ source: source({ on: [trigger], input_schema, steps: ECHO }) });
    expect((await failureOf(checking)).message).toMatch(message);
  });
});

describe("a schedule", () => {
  const times = (schedule: string, from: string, count: number) => {
    const trigger = { entry: { schedule, timezone: "Europe/Berlin" }, since: { atMs: Date.parse(from) } };
    let last = 0;
    return Array.from({ length: count }, () => {
      last = nextTimeMs(trigger, { scheduled_until: last });
      return new Date(last).toISOString().slice(5, 16);
    });
  };

  test("fires once for a time that the clocks skip or repeat", () => {
    expect(times("30 2 * * *", "2027-03-27T12:00Z", 2)).toEqual(["03-28T01:00", "03-29T00:30"]);
    expect(times("30 2 * * *", "2027-10-30T12:00Z", 2)).toEqual(["10-31T00:30", "11-01T01:30"]);
    expect(times("*/30 * * * *", "2027-10-31T00:10Z", 4)).toEqual([
      "10-31T00:30",
      "10-31T01:00",
      "10-31T01:30",
      "10-31T02:00",
    ]);
  });

  test("overlaps its own last run only if it asks to", async () => {
    const wait = [{ id: "wait", tool: "lab.pass", input: { name: "overlap" } }];
    await add(broker, "patient", [{ schedule: "* * * * * *" }], wait);
    await add(broker, "eager", [{ schedule: "* * * * * *", overlap: true }], wait);
    await expect.poll(async () => (await runsOf(broker, "eager")).length).toBeGreaterThan(1);
    await expect.poll(() => problemOf("patient")).toMatch(/was skipped, since the run \S+ had not ended/);
    expect(await runsOf(broker, "patient")).toMatchObject([{ owner: "trigger:patient" }]);
    for (const name of ["patient", "eager"]) await broker.stub(WorkflowService).removeWorkflow({ name });
    await broker.call("lab.open", { name: "overlap" });
  });
});

describe("an event", () => {
  test("runs what its condition picks, from the time of adding, and not while paused", async () => {
    await write([tagged("pick", "before")]);
    await add(broker, "pick", onTag("pick"));
    await write([tagged("other"), tagged("pick", "first")]);
    await endedRuns(broker, "pick", 1);
    await steering().pauseTriggers({ name: "pick" });
    await write([tagged("pick", "paused")]);
    await add(broker, "pick", [{ schedule: "@yearly" }, ...onTag("pick")]);
    expect(await triggersOf(broker, "pick")).toMatchObject([
      { paused: true },
      { paused: true, lastRunId: /./ },
    ]);
    await steering().resumeTriggers({ name: "pick" });
    await write([tagged("pick", "second")]);
    expect((await endedRuns(broker, "pick", 2)).map(({ input }) => input.text)).toEqual(["first", "second"]);
  });

  test.each([
    "event.kind == 'note' && 'a' in event.tags && size(event.content) == 3",
    "'b' in event.tags || event.content == 'yes'",
    "'yes' == event.data.content",
    "!('b' in event.tags) && event.content != 'nope'",
  ])("is matched by %s as it would be without an index", async (condition) => {
    const name = `index${condition.length}`;
    await add(broker, name, [{ event: "memory.*", if: condition, input: { text: "{{ event.content }}" } }]);
    await write([tagged("a", "nope"), tagged("a", "yes")]);
    expect(await endedRuns(broker, name, 1)).toMatchObject([{ input: { text: "yes" } }]);
    await broker.stub(WorkflowService).removeWorkflow({ name });
  });

  test("that a client emits cannot forge its source", async () => {
    await add(broker, "heard", [
      { event: "client:*/done", input: { source: "{{ event.source }}", own: "{{ event.data.source }}" } },
    ]);
    await (await as("teller"))
      .stub(EventService)
      .emitEvent({ name: "done", dataJson: '{"source":"operator"}' });
    expect(await endedRuns(broker, "heard", 1)).toMatchObject([
      { input: { source: "client:teller", own: "operator" } },
    ]);
  });

  test("has its run write as the trigger, on the event's stack, until that is distrusted", async () => {
    await broker.stub(StackService).createStack({ id: "side" });
    await add(broker, "scribe", onTag("scribe"), remember("written"));
    await write([tagged("scribe")], broker, "side");
    expect(await endedRuns(broker, "scribe", 1)).toMatchObject([{ state: "succeeded", stackId: "side" }]);
    const sources = async () =>
      (await broker.memory.listMemories({ stackId: "side" })).memories.map(({ source }) => source).sort();
    expect(await sources()).toEqual(["operator", "trigger:scribe"]);

    await broker.trust.setTrust({ entity: "trigger:scribe", domain: "general", score: 0 });
    expect(await sources()).toEqual(["operator"]);
    await write([tagged("scribe")]);
    await expect.poll(() => problemOf("scribe")).toMatch(/trigger:scribe may do nothing/);
  });

  test("has a trigger assessed by the operator alone, and counts no assessment from before there were triggers", async () => {
    const distrust = { entity: "trigger:aged", domain: "general", score: 0 };
    expect(await failureOf((await as("judge")).stub(TrustService).setTrust(distrust))).toMatchObject({
      message: expect.stringContaining("Only the operator sets the trust"),
    });
    // The first release stored such a name as any other entity of a stack.
    await broker.trust.setTrust({ ...distrust, entity: "aged" });
    await broker.stop();
    const store = await openStore(broker.database);
    await store.write((db) =>
      db("assessments")
        .where({ entity: toColumn("aged") })
        .update({ entity: toColumn(distrust.entity) }),
    );
    await store.close();
    await broker.start();

    await add(broker, "aged", onTag("aged"));
    await write([tagged("aged")]);
    expect(await endedRuns(broker, "aged", 1)).toMatchObject([{ state: "succeeded" }]);
    const { assessments } = await broker.trust.getTrustHistory({ entity: distrust.entity });
    expect(assessments).toMatchObject([{ score: 0 }]);
  });

  test("lends a plugin that acts as its caller none of a built-in tool's rights", async () => {
    await add(broker, "narrow", onTag("narrow"), [
      ...remember("fine"),
      { id: "more", tool: "picky.overreach" },
    ]);
    await write([tagged("narrow")]);
    const [{ failure }] = await endedRuns(broker, "narrow", 1);
    expect(failure.message).toMatch(/Step more .* trigger:narrow lacks the permission memory\.write/);
  });

  test("gives its run the lower trust", async () => {
    await add(broker, "capped", onTag("capped"), [{ id: "serve", tool: "picky.serve" }]);
    await broker.trust.setTrust({ entity: "trigger:capped", domain: "general", score: 1 });
    await broker.trust.setTrust({ entity: "client:doubted", domain: "picky", score: 0.3 });
    await write([tagged("capped")], await as("doubted"));
    await endedRuns(broker, "capped", 1);
    await write([tagged("capped")]);
    expect(await endedRuns(broker, "capped", 2)).toMatchObject([
      { failure: { reason: "TRUST_TOO_LOW" } },
      { state: "succeeded" },
    ]);
  });

  test("counts against its source's rate and queue, and holds up no other source", async () => {
    await add(broker, "paced", onTag("paced"));
    await write(
      Array.from({ length: 21 }, () => tagged("paced", "slow")),
      await as("slow"),
    );
    await write([tagged("paced", "quick")]);
    expect(await endedRuns(broker, "paced", 1)).toMatchObject([{ input: { text: "quick" } }]);
    expect(await runsOf(broker, "paced")).toHaveLength(21);
    await expect.poll(() => problemOf("paced")).toMatch(/The queue is full: client:slow/);
  });

  test("in a ring is stopped at a depth", async () => {
    await add(broker, "ping", onTag("ping"), remember("pong"));
    await add(broker, "pong", onTag("pong"), remember("ping"));
    await write([tagged("ping")]);
    await expect.poll(() => problemOf("ping")).toMatch(/in a loop.*limits\.max_trigger_depth/);
    expect([await runsOf(broker, "ping"), await runsOf(broker, "pong")].map((runs) => runs.length)).toEqual([
      2, 2,
    ]);
    expect((await broker.admin.getStatus({})).warnings.join()).toMatch(
      /Trigger 1 of workflow\.ping started no run/,
    );
  });

  test("that multiplies is stopped at a number of runs", async () => {
    await add(broker, "swarm", onTag("swarm"), remember("swarm", { for_each: [1, 2, 3, 4, 5] }));
    await write([tagged("swarm")]);
    await endedRuns(broker, "swarm", 10);
    await expect.poll(() => problemOf("swarm")).toMatch(/limits\.max_trigger_runs/);
    expect(await runsOf(broker, "swarm")).toHaveLength(10);
  });
});

describe("a webhook", () => {
  const SECRET = `whsec_${Buffer.from("twenty-four bytes of key").toString("base64")}`;
  const post = (body: string, headers: object, { name = "hook", token = "" } = {}) =>
    broker.send(`/hooks/${name}`, body, { headers, token });
  const inputOf = async (answer) =>
    JSON.parse(
      (await broker.stub(WorkflowService).getWorkflowRun({ id: answer.json().run_id })).operation.inputJson,
    );

  beforeAll(async () => {
    await broker.admin.setPluginSecret({ name: "workflow.hook", key: "HOOK", value: SECRET });
    const input = { body: "{{ event.body }}", headers: "{{ event.headers }}" };
    await add(broker, "hook", [{ webhook: { secret: "HOOK" }, if: "event.body != 'ignore'", input }]);
  });

  test("by GitHub runs once, whatever its delivery id", async () => {
    const body = '{"title":"Überlauf"}';
    const answers = await Promise.all(
      ["a", "b", "c"].map((id) => post(body, { ...signedByGitHub(SECRET, body), "x-github-delivery": id })),
    );
    expect(answers.map(({ status }) => status)).toEqual([202, 202, 202]);
    expect(new Set(answers.map(({ text }) => text)).size).toBe(1);
    const input = await inputOf(answers[0]);
    expect(input.body).toEqual({ title: "Überlauf" });
    expect(Object.keys(input.headers)).not.toContain("x-hub-signature-256");
  });

  test("by Standard Webhooks runs once for each id", async () => {
    const send = (id: string, timeMs?: number) =>
      post("plain text", signedAsStandard(SECRET, "plain text", id, timeMs));
    const [first, again, other] = [
      await send("one"),
      await send("one", Date.now() - 60_000),
      await send("two"),
    ];
    expect(again.text).toBe(first.text);
    expect(other.text).not.toBe(first.text);
    expect((await inputOf(first)).body).toBe("plain text");
    expect(await send("three", Date.now() - 6 * 60_000)).toMatchObject({ status: 401, text: /5 minutes/ });
  });

  test("tells a stranger nothing", async () => {
    const wrong = await post("{}", signedByGitHub("guess", "{}"));
    expect(wrong.json().reason).toBe("BAD_SIGNATURE");
    expect(await post("{}", signedByGitHub(SECRET, "{}"), { name: "none" })).toMatchObject({
      status: 401,
      text: wrong.text,
    });
    expect((await post("{}", { ...signedAsStandard(SECRET, "{}", "id"), "webhook-id": "other" })).text).toBe(
      wrong.text,
    );
    expect((await post("{}", {})).status).toBe(401);
  });

  test("takes a token that may call the workflow", async () => {
    const [token, other] = [
      await broker.token("ci", { tools: ["workflow.hook"] }),
      await broker.token("far", { tools: ["lab.*"] }),
    ];
    const first = await post("{}", { "idempotency-key": "k" }, { token });
    expect(first.status).toBe(202);
    expect((await post("{}", { "idempotency-key": "k" }, { token })).text).toBe(first.text);
    expect((await post("{}", {}, { token })).text).not.toBe(first.text);
    expect(JSON.stringify(await inputOf(first))).not.toContain(token);
    expect((await post("{}", {}, { token: other })).status).toBe(403);
  });

  test("says why it started no run", async () => {
    const send = (body: string, headers = {}) => post(body, { ...signedByGitHub(SECRET, body), ...headers });
    expect(await send("ignore")).toMatchObject({ status: 200, text: '{"run_id":null}' });
    expect((await send("{", { "content-type": "application/json" })).json().reason).toBe("INVALID_JSON");
    expect((await send("", { "content-length": 4 * 1024 * 1024 + 1 })).status).toBe(413);
    await steering().pauseTriggers({ name: "hook" });
    expect((await send("[]")).status).toBe(503);
  });
});

test("the command lists, pauses and fires triggers", async () => {
  await add(broker, "manual", [
    { schedule: "0 2 1 1 *", timezone: "Asia/Tokyo" },
    { webhook: {}, input: "{{ event.body }}" },
  ]);
  const fired = await broker.cli(["trigger", "fire", "workflow.manual", "2", "--event", '{"body":{"n":1}}']);
  expect(await endedRuns(broker, "manual", 1)).toMatchObject([
    { id: fired.stdout.trim(), outputJson: '{"n":1}' },
  ]);
  expect((await broker.cli(["trigger", "list", "manual"])).stdout).toMatch(
    /schedule +0 2 1 1 \* \(Asia\/Tokyo\) +\d+-12-31T17:00:00Z/,
  );
  expect((await failureOf(steering().fireTrigger({ name: "manual", number: 3 }))).reason).toBe(
    "TRIGGER_NOT_FOUND",
  );
});
