import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { EventService } from "#gen/events";
import { SearchService } from "#gen/search";
import { openStore } from "../../broker/store/store.js";
import { add, triggersOf } from "../jobs/triggers/support.js";
import { exported } from "../knowledge/archive/support.js";
import { prepareBroker, TestBroker, writeFiles } from "../support/broker.js";
import { note } from "../support/memory.js";
import { startModelServer } from "../support/model-server.js";
import { ON_POSTGRES } from "../support/postgres.js";
import { rawPlugin } from "../support/raw-plugins.js";

const KEY = "the-key-".repeat(4);
const LONG_PATH = `data/raw/${"deep/".repeat(40)}ü.txt`;
const model = await startModelServer();
const broker = new TestBroker({
  files: { ...rawPlugin("raw"), key: KEY, [LONG_PATH]: "far down", "data/raw/run.sh": "" },
});
const file = join(broker.dir, "home.tgz");
const inHome = (path: string) => join(broker.home.root, path);

beforeAll(async () => {
  const config = {
    llm: model.config,
    secret_key: { file: "key" },
    database: ON_POSTGRES ? broker.database : undefined,
  };
  broker.write({ "config.yaml": JSON.stringify(config) });
  writeFiles(broker.dir, rawPlugin("linked", "", {}, "elsewhere/linked"));
  symlinkSync(join(broker.dir, "elsewhere/linked"), inHome("plugins/linked"));
  symlinkSync(inHome(LONG_PATH), inHome("data/raw/shortcut"));
  chmodSync(inHome("data/raw/run.sh"), 0o700);
  await broker.start();
  await broker.admin.setPluginSecret({ name: "raw", key: "KEPT", value: "lasting", keep: true });
  await broker.memory.writeMemories({
    records: ["a kitten", "a kitten, a kitten and a dog", "the sea"].map((text) => note(text)),
  });
  await add(broker, "nightly", [{ schedule: "@yearly" }], [{ id: "echo", tool: "raw.echo" }]);
  await broker.call("workflow.nightly", { text: "x".repeat(2_000_000) });
  await vi.waitUntil(async () => !(await broker.admin.getStatus({})).embedding.waiting, 30_000);
  // A plugin's own database, which is open, and whose last write is only in its log.
  const own = await openStore(inHome("data/raw/own.db"));
  await own.write((db) => db("settings").insert({ name: "mine", value: "in the log" }));
  expect(await broker.cli(["backup", file])).toMatchObject({ code: 0 });
  await own.close();
});
afterAll(() => Promise.all([broker.close(), model.close()]));

test("a backup makes a working home elsewhere, and says what it could not bring", async () => {
  expect(gunzipSync(readFileSync(file)).includes(KEY)).toBe(false);
  const copy = prepareBroker({ env: { TENON_DATABASE: "" } });
  const { stdout } = await copy.cli(["restore", file]);
  expect(stdout).toMatch(
    /The plugin linked was linked to .*elsewhere\/linked, and its code is not in the backup/,
  );
  expect(stdout).toMatch(/The kept secret KEPT of raw cannot be read\. The key to the secrets is missing/);
  expect(/is in SQLite now/.test(stdout)).toBe(ON_POSTGRES);
  copy.write({ key: KEY });
  await copy.start();

  const seen = async (home: TestBroker) => {
    const search = async (mode: string) =>
      (await home.stub(SearchService).search({ query: "kitten", mode })).hits.map(({ content, score }) => [
        content,
        score.toFixed(3),
      ]);
    return [
      await exported(home),
      await search("keyword"),
      await search("vector"),
      await triggersOf(home, ""),
    ];
  };
  expect(await seen(copy)).toEqual(await seen(broker));
  expect((await copy.admin.getStatus({})).database).toBe(copy.home.databaseFile);
  expect((await copy.call("raw.info")).context.secrets).toEqual({ KEPT: "lasting" });
  expect(await copy.call("workflow.nightly")).toEqual({});
  expect(Number((await copy.stub(EventService).emitEvent({ name: "next" })).cursor)).toBeGreaterThan(7);
  writeFileSync(inHome(LONG_PATH), "changed in the old home");
  expect(readFileSync(join(copy.home.dataDir, "raw/shortcut"), "utf8")).toBe("far down");
  expect(statSync(join(copy.home.dataDir, "raw/run.sh")).mode & 0o777).toBe(0o700);
  expect(existsSync(join(copy.home.dataDir, "raw/own.db-wal"))).toBe(false);
  const own = await openStore(join(copy.home.dataDir, "raw/own.db"));
  onTestFinished(() => own.close());
  expect(await own.read((db) => db("settings").where({ name: "mine" }).pluck("value"))).toEqual([
    "in the log",
  ]);
});

test.each([
  ["cut short", (whole: Buffer) => whole.subarray(0, -9), /it is cut short/],
  ["not compressed", (whole: Buffer) => gunzipSync(whole), /not made by "tenon backup"/],
  [
    "from a later version",
    (whole: Buffer) =>
      gzipSync(
        Buffer.from(gunzipSync(whole).toString("latin1").replace('"format":1', '"format":9'), "latin1"),
      ),
    /a format that this version does not know/,
  ],
])("a backup that is %s leaves the folder as it was", async (name, spoil, message) => {
  const folder = join(broker.dir, name);
  mkdirSync(folder);
  const { code, stderr } = await broker.cli(["restore", "-", folder], { stdin: spoil(readFileSync(file)) });
  expect({ failed: code > 0, stderr }).toEqual({ failed: true, stderr: expect.stringMatching(message) });
  expect(readdirSync(folder)).toEqual([]);
});

test("a home that has anything in it is not restored into", async () => {
  expect((await broker.cli(["restore", file])).stderr).toMatch(/is not empty/);
});
