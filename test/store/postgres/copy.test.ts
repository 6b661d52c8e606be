import { readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { AuditService } from "#gen/audit";
import { GraphService } from "#gen/graph";
import { OperationService } from "#gen/operations";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { WorkflowService } from "#gen/workflows";
import { openStore } from "../../../broker/store/store.js";
import { operationsOf, withJobs } from "../../jobs/operations/support.js";
import { begin, LAB, run, source } from "../../jobs/workflows/support.js";
import { exported } from "../../knowledge/archive/support.js";
import { importer, prose } from "../../knowledge/import/support.js";
import { driving } from "../../knowledge/search/support.js";
import { prepareBroker, startBroker, TestBroker } from "../../support/broker.js";
import { startModelServer } from "../../support/model-server.js";
import { createDatabase } from "../../support/postgres.js";

const model = await startModelServer();
const { files, config } = withJobs({}, LAB);
const broker = new TestBroker({
  ownProcess: true,
  files,
  config: { ...config, llm: model.config },
  env: { TENON_DATABASE: "" },
});
const tenon = driving(broker);
const newDatabase = () => createDatabase({ template: "template0" });
const copy = (url) => broker.cli(["database", "copy", url]);
const mark = (line) => ({ file: `${broker.dir}/marks`, line });
const kept = {};

async function onSqlite(work) {
  const store = await openStore(broker.home.databaseFile);
  await store.write(work).finally(() => store.close());
}

/** All that a user can see of what is stored. */
async function everything() {
  const { coreId, activeStackId, stacks, embedding } = await broker.admin.getStatus({});
  const searches = {};
  for (const query of ["cat", "harbour fox marker3", "猫", "forgotten", "earlier", "w1500"]) {
    const { hits } = await tenon.search(query, { mode: "keyword" });
    searches[query] = hits.map(({ id, score }) => [id, score.toFixed(5)]);
  }
  const isEarlier = ({ action }) => action !== "ExportStack";
  return {
    ...{ coreId, activeStackId, stacks, embedding, searches },
    byVector: await tenon.find("feline", { mode: "vector", limit: 1 }),
    export: await exported(broker),
    tokens: await broker.stub(TokenService).listTokens({}),
    audit: (await broker.stub(AuditService).listAuditRecords({})).records.filter(isEarlier),
    workflows: await broker.stub(WorkflowService).listWorkflows({}),
    operations: await broker.stub(OperationService).listOperations({}),
    run: await broker.stub(WorkflowService).getWorkflowRun({ id: kept.runId }),
  };
}

beforeAll(async () => {
  await broker.start();
  await tenon.notes("a cat of another stack");
  await tenon.useNewStack("work");
  const long = Array.from({ length: 2000 }, (_, at) => `w${at}`).join(" ");
  await tenon.notes(...Array.from({ length: 600 }, (_, at) => `harbour ${"fox ".repeat(at % 7)}n${at}`));
  const [gone] = await tenon.notes("forgotten", "my cat sleeps", "猫が寝る", "?!", "nul \0 it's \\", long);
  await broker.memory.forgetMemories({ ids: [gone] });
  for (const name of ["one", "two"])
    await tenon.writeAs(name, { kind: { case: "relationship", value: { otherEntityId: "harbour" } } });
  await broker.trust.setTrust({ entity: "client:two", score: 0.1 + 0.2 });
  const [from, to] = [await tenon.node("earlier"), await tenon.node("é".repeat(512))];
  await broker.stub(GraphService).updateNode({ id: from.id, label: "harbour" });
  await broker.stub(GraphService).createEdge({ sourceNodeId: from.id, targetNodeId: to.id, label: "to" });
  await importer(broker).add("prose.txt", prose(20));
  const steps = [{ id: "mark", tool: "lab.mark", input: mark("step") }];
  await broker.stub(WorkflowService).addWorkflow({ source: source(steps) });
  kept.runId = (await run(broker, steps)).id;
  kept.token = (
    await broker.stub(TokenService).createToken({ name: "reader", permissions: ["memory.read"] })
  ).value;
  kept.queuedId = await operationsOf(broker).queue("lab.mark", mark("queued"), { delayMs: 3_600_000 });
  await tenon.settled();
  kept.before = await everything();
});

afterAll(async () => {
  await broker.close();
  await model.close();
});

test("it refuses while the home's daemon runs", async () => {
  expect(await copy(broker.database)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("tenon stop"),
  });
  await broker.stop();
});

test("it refuses a target with a broker on it, or with data", async () => {
  const other = await startBroker();
  expect((await copy(other.database)).stderr).toContain("A broker is connected");
  await driving(other).notes("mine");
  await other.stop();
  expect(await copy(other.database)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("holds data"),
  });
});

test("it names what is missing or wrong, but never a password", async () => {
  const empty = prepareBroker({ env: { TENON_DATABASE: "" } });
  expect((await empty.cli(["database", "copy"])).stderr).toContain("TENON_DATABASE");
  expect((await empty.cli(["database", "copy", empty.database])).stderr).toContain("There is no");
  const { stderr } = await copy("postgres://tenon:12/sesame@localhost/tenon");
  expect(stderr).toContain("percent-encoded");
  expect(stderr).not.toContain("sesame");
});

test("a failure at the last table leaves nothing, and then a copy holds all that the home did", async () => {
  const url = newDatabase();
  await onSqlite((db) => db("workflows").insert({ name: "bad", yaml: "", added_at: "never" }));
  expect(await copy(url)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("While copying workflows"),
  });
  await onSqlite((db) => db("workflows").where({ name: "bad" }).delete());

  const onDisk = () =>
    [readFileSync(broker.home.databaseFile).toString("base64"), readdirSync(broker.home.root)].join();
  const before = onDisk();
  broker.env.TENON_DATABASE = url;
  const { code, stdout, stderr } = await broker.cli(["database", "copy", "--json"]);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/\[(\d+)\/\1\] keyword index\n$/)]);
  expect(JSON.parse(stdout).copied).toContainEqual({ name: "memories", rows: 606 });
  expect(onDisk() === before).toBe(true);

  await broker.start();
  expect(await everything()).toEqual(kept.before);
  expect(kept.before.searches).toMatchObject({ forgotten: [], earlier: [], w1500: [expect.anything()] });
  expect(kept.before.byVector).toEqual(["my cat sleeps"]);
});

test("the copy goes on where the home left off", async () => {
  const total = async () => (await broker.stub(StackService).listStacks({})).stacks;
  const before = await total();
  await tenon.notes("a newcomer");
  expect(await total()).not.toEqual(before);
  expect(await tenon.find("newcomer", { mode: "keyword" })).toEqual(["a newcomer"]);
  await broker.trust.setTrust({ entity: "client:two", score: 0.9 });
  expect(
    (await broker.cli(["memory", "search", "newcomer"], { env: { TENON_TOKEN: kept.token } })).stdout,
  ).toContain("newcomer");
});

test("what was waiting or running at a crash ends on PostgreSQL, even where a broker has started before", async () => {
  const marks = () => readFileSync(mark("").file, "utf8").trim().split("\n");
  await broker.stop();
  broker.env.TENON_DATABASE = "";
  await broker.start();
  const runId = await begin(broker, [
    { id: "done", tool: "lab.mark", input: mark("done") },
    { id: "stall", tool: "lab.stall_once", depends_on: "done", input: mark("stall") },
  ]);
  await expect.poll(marks).toContain("stall");
  await broker.stop("SIGKILL");
  await onSqlite((db) => db("operations").where({ id: kept.queuedId }).update({ due_at: Date.now() }));

  const earlier = await startBroker();
  await earlier.stop();
  broker.env.TENON_DATABASE = earlier.database;
  expect((await broker.cli(["database", "copy"])).stdout).toContain("Every count matches");
  await broker.start();
  for (const id of [kept.queuedId, runId])
    expect((await operationsOf(broker).wait(id)).failure).toBeUndefined();
  expect(marks().sort()).toEqual(["done", "queued", "stall", "stall", "step"]);
});
