import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import { driving } from "../../knowledge/search/support.js";
import { prepareBroker, TestBroker } from "../../support/broker.js";
import { startModelServer } from "../../support/model-server.js";
import { createDatabase } from "../../support/postgres.js";

const SPY = `
import { definePlugin } from "tenon-sdk";
export default definePlugin({ name: "spy", version: "1.0.0", onStatus: (_, status) => ({ status, env: process.env }) });`;

const superuserUrl = createDatabase({ template: "template0", name: "plain" });
const url = superuserUrl.replace("tenon@", "plain:sesame@");
const model = await startModelServer();
const broker = new TestBroker({
  config: { llm: model.config, log_level: "trace", limits: { hook_timeout: "1m" } },
  files: { "plugins/spy_plugin.js": SPY },
  env: { TENON_DATABASE: url },
});
const tenon = driving(broker);

async function asSuperuser(sql: string) {
  const client = new pg.Client(superuserUrl);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

async function findings(of = broker) {
  const { stdout } = await of.cli(["doctor", "--json"]);
  expect(stdout).not.toContain("sesame");
  return JSON.parse(stdout).findings.filter(
    ({ check, message }) => check === "database" || /pgvector/.test(message),
  );
}

beforeAll(() => asSuperuser("create role plain login password 'sesame'"));
afterAll(async () => {
  await broker.close();
  await model.close();
});

test("doctor names a role that cannot make the tables, and a server that is away", async () => {
  expect(await findings()).toMatchObject([
    { status: "ok", message: expect.stringContaining("the next start will migrate it") },
    { status: "fault", message: expect.stringContaining("may not create tables") },
    { status: "warning", message: expect.stringContaining("pgvector") },
  ]);
  const lost = prepareBroker({ env: { TENON_DATABASE: "" } });
  lost.write({ "config.yaml": `database: postgres://plain:sesame@localhost/plain?host=${lost.dir}` });
  expect(await findings(lost)).toMatchObject([
    { status: "fault", message: expect.stringContaining("Cannot reach") },
  ]);
  await expect(lost.start()).rejects.toThrow("Cannot reach postgres://localhost/plain");
  expect(JSON.stringify(lost.log)).not.toContain("sesame");
});

test("without pgvector the status says so, and keywords still find", async () => {
  await asSuperuser("alter database plain owner to plain");
  await broker.start();
  await tenon.notes("my cat sleeps");
  const { stdout } = await broker.cli(["status"]);
  expect(stdout).toMatch(/Database:? +postgres:\/\/localhost\/plain\n/);
  expect(stdout).toContain("warning: The database lacks pgvector");
  expect(await findings()).toMatchObject([{ status: "ok" }, { status: "warning" }]);
  expect(await tenon.find("cat", { mode: "keyword" })).toEqual(["my cat sleeps"]);
  expect(await tenon.find("cat")).toEqual(["my cat sleeps"]);
  await expect(tenon.find("cat", { mode: "vector" })).rejects.toThrow("pgvector");
});

test("once it is created, vectors find with no restart", async () => {
  await asSuperuser("create extension vector");
  expect((await broker.admin.getStatus({})).warnings).toEqual([]);
  await tenon.notes("the dog barks");
  await tenon.settled();
  expect(await tenon.find("feline", { mode: "vector", limit: 1 })).toEqual(["my cat sleeps"]);
});

test("it is found in a schema off the search path, once the role may use that", async () => {
  await asSuperuser(`create schema "Ext.s?"; alter extension vector set schema "Ext.s?"`);
  const grant = 'grant usage on schema "Ext.s?" to plain';
  expect((await broker.admin.getStatus({})).warnings).toEqual([expect.stringContaining(grant)]);
  await asSuperuser(grant);
  expect(await tenon.find("feline", { mode: "vector", limit: 1 })).toEqual(["my cat sleeps"]);
  expect(await tenon.search("feline", { limit: 1 })).toMatchObject({
    mode: "hybrid",
    hits: [{ content: "my cat sleeps" }],
  });
});

test("the password is in no log, file or plugin", async () => {
  const [{ statusJson }] = (await broker.admin.getStatus({})).plugins;
  expect(statusJson).toContain("PATH");
  expect(statusJson).not.toContain("postgres://");
  const files = readdirSync(broker.home.root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
  expect([...files, JSON.stringify(broker.log)].join().includes("sesame")).toBe(false);
});
