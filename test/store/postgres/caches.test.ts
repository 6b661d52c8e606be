import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { AuditService } from "#gen/audit";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { WorkflowService } from "#gen/workflows";
import { Code } from "#sdk/errors";
import { openStore, type Store } from "../../../broker/store/store.js";
import { source } from "../../jobs/workflows/support.js";
import { fileOf, imported, line } from "../../knowledge/archive/support.js";
import { importer, prose } from "../../knowledge/import/support.js";
import { driving } from "../../knowledge/search/support.js";
import { BAD_TOKEN, connect, holder } from "../../policy/access/support.js";
import { startBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { startModelServer } from "../../support/model-server.js";
import { createDatabase } from "../../support/postgres.js";
import { startLink } from "./database-link.js";

const PLUGIN = `
import { definePlugin } from "tenon-sdk";
export default definePlugin({
  name: "probe",
  version: "1.0.0",
  tools: { told: { run: (_, context) => ({ stack: context.activeStackId ?? null }) } },
});`;

let database: string;
let model: Awaited<ReturnType<typeof startModelServer>>;
let link: Awaited<ReturnType<typeof startLink>>;
let store: Store;
let here: TestBroker;
let there: TestBroker;

beforeAll(async () => {
  database = createDatabase({ template: "template0" });
  [model, link] = await Promise.all([startModelServer(), startLink(database)]);
  const config = { llm: model.config, limits: { token_cache_timeout: "6s" } };
  const options = {
    config,
    files: { "plugins/probe_plugin.js": PLUGIN },
    args: ["--mcp-listen", "127.0.0.1:0"],
  };
  [here, there] = [database, link.url].map(
    (url) => new TestBroker({ ...options, env: { TENON_DATABASE: url } }),
  );
  [store] = await Promise.all([openStore(database), here.start(), there.start()]);
});
afterAll(async () => {
  await Promise.all([here.close(), there.close(), store.close(), model.close()]);
  link.close();
});

const stacks = (broker) => broker.stub(StackService);
const toldStack = async (broker) => (await broker.call("probe.told")).stack;
const toolIds = async (broker) => (await broker.tools.listTools({})).tools.map(({ id }) => id);
const addWorkflow = (name) =>
  here
    .stub(WorkflowService)
    .addWorkflow({ source: source({ name, steps: [{ id: "a", tool: "probe.told" }] }) });
const outcomeOf = (promise) =>
  promise.then(
    () => "OK",
    ({ reason }) => reason,
  );

/** A client of the second broker, with a token that the first has just made, and an open stream. */
async function visitor(name) {
  const { value, revoke } = await holder(here, name);
  const client = connect(there.address, { token: value });
  const stream = client.tools.watchTools({})[Symbol.asyncIterator]();
  await client.call("probe.told");
  return { ...client, value, revoke, ended: failureOf({ [Symbol.asyncIterator]: () => stream }) };
}

test("brokers that start together migrate once, and share the core's id", async () => {
  const names = await store.read((db) => db("migrations").pluck("name"));
  expect(names).toEqual([...new Set(names)]);
  expect(await store.read((db) => db("migrations").distinct("batch"))).toHaveLength(1);
  for (const broker of [here, there]) expect((await broker.admin.getStatus({})).coreId).toBe(store.coreId);
});

test("a notice reaches only the others, and only if its write commits", async () => {
  const other = await openStore(database);
  onTestFinished(() => other.close());
  const heard = [];
  store.notices.listen("news", (payload) => heard.push(`own ${payload}`));
  other.notices.listen("news", (payload) => heard.push(payload));
  const undone = store.write(async (db) => {
    await store.notices.sendWith(db, "news", "undone");
    throw new Error("No");
  });
  await expect(undone).rejects.toThrow("No");
  await store.write((db) => store.notices.sendWith(db, "news", "it's stored"));
  store.notices.send("news");
  await expect.poll(() => heard).toEqual(["it's stored", ""]);
});

test("a token works on the other broker at once, and ends there with its streams", async () => {
  const client = await visitor("roamer");
  await client.revoke();
  expect(await client.ended).toMatchObject(BAD_TOKEN);
  expect(await failureOf(client.call("probe.told"))).toMatchObject(BAD_TOKEN);
});

test("the active stack, trust and added workflows follow", async () => {
  await driving(here).useNewStack("first");
  await expect.poll(() => toldStack(there)).toBe("first");

  await here.trust.setTrust({ entity: "client:liar", score: 0 });
  const write = () => outcomeOf(connect(there.address, { as: "liar" }).memory.writeMemories({ records: [] }));
  await expect.poll(write).toBe("TRUST_TOO_LOW");
  const { records } = await there.stub(AuditService).listAuditRecords({});
  expect(records.filter(({ details }) => details.after === "0")).toHaveLength(1);

  await addWorkflow("brief");
  await expect.poll(() => toolIds(there)).toContain("workflow.brief");
  await there.stub(WorkflowService).removeWorkflow({ name: "brief" });
  await expect.poll(() => toolIds(here)).not.toContain("workflow.brief");
});

test("what a broker has not been told yet still counts", async () => {
  const { value, id } = await holder(here, "early");
  const [token] = await store.read((db) => db("tokens").where({ id }));
  await there.stub(TokenService).revokeTokens({ idOrName: id });
  // Written behind the brokers' backs, which is how a change looks while its notice is on the way.
  await store.write((db) => db("tokens").insert(token));
  await connect(there.address, { token: value }).call("probe.told");

  await stacks(there).createStack({ id: "second" });
  await store.write((db) => db("settings").where({ name: "active_stack" }).update({ value: "second" }));
  expect(await outcomeOf(stacks(there).deleteStack({ id: "second" }))).toBe("STACK_ACTIVE");
  await store.write((db) => db("stacks").insert({ id: "third", created_at: 0 }));
  await stacks(there).useStack({ id: "third" });
});

test("each text is embedded once, and the model of the broker that started last wins", async () => {
  await driving(here).useNewStack("texts");
  await expect.poll(() => toldStack(there)).toBe("texts");
  const texts = Array.from({ length: 100 }, (_, index) => `text ${index}`);
  await Promise.all(texts.map((text, index) => driving(index % 2 ? here : there).notes(text)));
  await driving(here).settled();
  const sent = () => model.requests.flatMap(({ body }) => body.input).sort();
  expect(sent()).toEqual(texts.sort());

  model.reset();
  const llm = { ...model.config, embedding_model: "newer" };
  const late = await startBroker({ config: { llm }, env: { TENON_DATABASE: database } });
  await driving(late).until({ embedded: 100 });
  for (const broker of [here, there])
    await driving(broker).until({ error: expect.stringContaining("newer") });
  expect(await outcomeOf(driving(here).search("text", { mode: "vector" }))).toBe("EMBEDDING_MODEL_DIFFERS");
  expect(await driving(here).recall("42")).toEqual(["text 42"]);
  expect(await store.read((db) => db("vector_spaces"))).toHaveLength(2);
});

test("an archive's trust follows, and a file sent to both brokers at once is imported once", async () => {
  await imported(
    here,
    fileOf([line("principal_trust", 1, { entity: "client:fake", domain: "general", score: 0 })]),
  );
  const fake = connect(there.address, { as: "fake" });
  await expect.poll(() => outcomeOf(fake.memory.writeMemories({ records: [] }))).toBe("TRUST_TOO_LOW");

  const importers = [importer(here), importer(there)];
  const sent = await Promise.all(importers.map((each) => each.send("same.txt", prose(3))));
  await Promise.all(importers.map((each) => each.wait(sent[0].document.id)));
  expect(sent[1].document.id).toBe(sent[0].document.id);
  expect(await store.read((db) => db("operations").where({ kind: "import" }))).toHaveLength(1);
});

test("a broker that is cut off without a word refuses what it cannot know, and then catches up", async () => {
  const [kept, revoked] = [await visitor("kept"), await visitor("revoked")];
  const { mcpUrl } = await there.admin.getStatus({});
  const overMcp = async () =>
    (await fetch(mcpUrl, { headers: { authorization: `Bearer ${kept.value}` } })).status;
  const away = { code: Code.Unavailable, reason: "DATABASE_AWAY" };
  link.hang();
  const waiting = [stacks(there).listStacks({}), driving(there).notes("lost")].map(failureOf);
  await kept.call("probe.told");
  await revoked.revoke();
  await driving(here).useNewStack("meanwhile");
  await here.trust.setTrust({ entity: "client:cheat", score: 0 });
  await addWorkflow("missed");
  expect(await Promise.all(waiting)).toMatchObject([away, away]);

  expect([await kept.ended, await revoked.ended]).toMatchObject([away, away]);
  expect(await failureOf(kept.call("probe.told"))).toMatchObject(away);
  expect(await overMcp()).toBe(503);
  await there.call("probe.told");

  link.mend();
  await expect.poll(() => outcomeOf(kept.call("probe.told"))).toBe("OK");
  expect(await failureOf(revoked.call("probe.told"))).toMatchObject(BAD_TOKEN);
  await expect.poll(() => toldStack(there)).toBe("meanwhile");
  await expect.poll(() => toolIds(there)).toContain("workflow.missed");
  const cheat = connect(there.address, { as: "cheat" });
  await expect.poll(() => outcomeOf(cheat.memory.writeMemories({ records: [] }))).toBe("TRUST_TOO_LOW");
  await driving(there).notes("back");
  expect(JSON.stringify(there.log)).not.toContain("hunter2");
});

test("a broker stops while its database hangs, and does not start then", async () => {
  link.hang();
  expect(await there.stop()).toBe(0);
  const { code, stderr } = await there.cli(["serve"]);
  expect(code).toBe(1);
  expect(stderr).toContain("Cannot reach postgres://127.0.0.1:");
  expect(stderr).not.toContain("hunter2");
});
