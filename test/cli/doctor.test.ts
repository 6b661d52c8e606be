import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { examine } from "../../broker/cli/local/doctor/doctor.js";
import { openStore } from "../../broker/store/store.js";
import { prepareBroker, TestBroker } from "../support/broker.js";

const troubles = async ({ home }) => (await examine(home)).filter(({ status }) => status === "fault");
const fault = (check: string, message: RegExp) => ({
  check,
  status: "fault",
  message: expect.stringMatching(message),
  remedy: expect.stringMatching(/\w/),
});

async function homeWithDatabase(change = async (_db) => {}) {
  const broker = prepareBroker({ config: {}, homeName: "a home?#%" });
  const store = await openStore(broker.home.databaseFile);
  await store.write(change);
  await store.close();
  return broker;
}

test("a home that does not exist yet is no fault, and is not made", async () => {
  const broker = prepareBroker();
  const { code, stdout } = await broker.cli(["doctor"]);
  expect(stdout).toMatch(/^ok +daemon +Not running$/m);
  expect(code).toBe(0);
  expect(existsSync(broker.home.root)).toBe(false);
});

test("a file in place of the home, and a bad config, are faults", async () => {
  const blocked = prepareBroker();
  writeFileSync(blocked.home.root, "");
  expect(await troubles(blocked)).toEqual([fault("home", /not a folder/)]);
  expect(await troubles(prepareBroker({ config: { log_levl: "info" } }))).toEqual([
    fault("config", /config.yaml:1.*log_level/),
  ]);
});

test("a missing toolchain is a fault only if an enabled plugin needs it", async () => {
  const files = {
    "plugins/snake/plugin.yaml": "python: main.py",
    "plugins/snake/main.py": "",
    "plugins/boxed/plugin.yaml": "command: [absent-runner]\nbuild: [absent-builder]\nsandbox: strict",
    "plugins/broken/plugin.yaml": "comand: [x]",
  };
  const off = { enabled: false };
  const unused = prepareBroker({ files, config: { plugins: { snake: off, boxed: off, broken: off } } });
  const used = prepareBroker({ files });
  vi.stubEnv("PATH", used.dir);
  try {
    expect(await troubles(unused)).toEqual([]);
    expect(await troubles(used)).toEqual([
      fault("python", /Needed by: snake$/),
      fault("sandbox", /Needed by: boxed$/),
      fault("programs", /absent-runner/),
      fault("plugins", /broken.*comand/),
    ]);
  } finally {
    vi.unstubAllEnvs();
  }
});

test.each([
  ["for the plugin", { plugins: { plain: { sandbox: "strict" } } }],
  ["for all plugins", { sandbox: "strict" }],
])("without bubblewrap, a config that asks for the sandbox %s is a fault", async (_, config) => {
  const broker = prepareBroker({ files: { "plugins/plain_plugin.js": "" }, config });
  broker.env.PATH = broker.dir;
  const { code, stdout } = await broker.cli(["doctor"]);
  expect(stdout).toMatch(/^fault +sandbox +.*bubblewrap.*Needed by: .*plain/m);
  expect(code).toBe(1);
});

test("an older database is named as such, and neither it nor its folder changes", async () => {
  const { home } = await homeWithDatabase((db) => db("migrations").where({ name: "008-tokens" }).delete());
  const state = () => [readdirSync(home.root), readFileSync(home.databaseFile).toString("base64")];
  const before = state();
  expect(await examine(home)).toContainEqual({
    check: "database",
    status: "ok",
    message: expect.stringContaining("migrate it (008-tokens)"),
  });
  expect(state()).toEqual(before);
});

test("a newer or damaged database is a fault", async () => {
  const newer = await homeWithDatabase((db) => db("migrations").insert({ name: "999-future" }));
  expect(await troubles(newer)).toEqual([fault("database", /newer version/)]);
  const damaged = await homeWithDatabase();
  const bytes = readFileSync(damaged.home.databaseFile);
  writeFileSync(damaged.home.databaseFile, bytes.fill(0xff, bytes.length - 4096));
  expect(await troubles(damaged)).toEqual([fault("database", /is damaged/)]);
});

describe("with a daemon", () => {
  const broker = new TestBroker({ files: { "plugins/quitter/plugin.yaml": "command: [sh, -c, exit 3]" } });
  beforeAll(() => broker.start());
  afterAll(() => broker.close());

  test("a failed plugin makes the exit code 1, and an open home is a warning", async () => {
    chmodSync(broker.home.root, 0o755);
    const { code, stdout } = await broker.cli(["doctor", "--json"]);
    const { ok, findings } = JSON.parse(stdout);
    expect([code, ok]).toEqual([1, false]);
    expect(findings.filter(({ status }) => status === "fault")).toEqual([
      fault("plugins", /quitter.*code 3/),
    ]);
    expect(findings[0]).toMatchObject({ status: "warning", message: expect.stringContaining("mode 755") });
  });

  test("a deleted socket is a fault", async () => {
    rmSync(broker.home.pluginSocket);
    expect(await troubles(broker)).toEqual([fault("daemon", /plugins.sock is gone/)]);
  });
});
