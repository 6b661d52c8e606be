import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { Code } from "#sdk/errors";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { inHome, install, isAlive, noted, reaches, reload, STUBBORN, version } from "../operator.js";

const config = { limits: { drain_timeout: "3s", kill_timeout: "500ms", hook_timeout: "20s" } };
const broker = new TestBroker({ config });
beforeAll(() => broker.start());
afterAll(() => broker.close());

const COUNTER = `
  let count;
  const file = () => plugin.context.dataDir + "/count";
  plugin.tools.next = async () => { await sleep(2); return { count: ++count, pid: process.pid }; };
  plugin.on.activate = () => {
    count = fs.existsSync(file()) ? Number(fs.readFileSync(file())) : 0;
    return plugin.registered();
  };
  plugin.on.deactivate = async () => {
    await sleep(50);
    fs.writeFileSync(file(), String(count));
    return { case: "resultJson", value: "{}" };
  };`;

test("reloads under 64 callers fail no call and lose no count", async () => {
  await install(broker, rawPlugin("counter", COUNTER));
  const answers = [];
  let calling = true;
  const callers = Array.from({ length: 64 }, async () => {
    while (calling) answers.push(await broker.call("counter.next"));
  });
  const reloading = (async () => {
    for (let round = 0; round < 3; round++) {
      const { pid } = await reload(broker, "counter");
      await expect.poll(() => answers.at(-1)?.pid).toBe(pid);
    }
  })().finally(() => (calling = false));
  await Promise.all([reloading, ...callers]);
  expect(answers.map(({ count }) => count).sort((a, b) => a - b)).toEqual(
    answers.map((_, index) => index + 1),
  );
  expect(new Set(answers.map(({ pid }) => pid)).size).toBe(4);
});

test.each([
  ["crash", `console.log("oops"); process.exit(9)`, {}, /exited with code 9 before it said Hello.*oops/s],
  ["protocol", "plugin.hello.protocolVersion = 2", {}, /upgrade Tenon/],
  ["build", "", { build: ["false"] }, /build of build exited with code 1/],
  ["manifest", "", { comand: [] }, /did you mean "command"/],
  ["config", "", { config_schema: { required: ["currency"] } }, /Bad config.*currency/s],
])("the old process goes on when the new one has a bad %s", async (name, script, manifest, message) => {
  const { pid } = await install(broker, rawPlugin(name));
  broker.write(rawPlugin(name, script, manifest));
  expect((await failureOf(reload(broker, name))).message).toMatch(message);
  expect((await broker.call(`${name}.info`)).pid).toBe(pid);
  expect(journal(broker, name)).toEqual(["activate"]);
});

test("a drain that times out gives up the reload, and costs no call", async () => {
  const { pid } = await install(broker, rawPlugin("slow"));
  const open = broker.call("slow.wait", { gate: "slow-gate" });
  await noted(broker, "slow", "wait");
  let settled = false;
  const reloading = failureOf(reload(broker, "slow")).finally(() => (settled = true));
  while (!settled) expect((await broker.call("slow.info")).pid).toBe(pid);
  expect(await reloading).toMatchObject({
    reason: "RELOAD_ABANDONED",
    message: expect.stringContaining("limits.drain_timeout"),
  });
  broker.write({ "slow-gate": "" });
  expect(await open).toEqual({ pid });
});

test("files edited into a version that fails to activate leave the old one running, through a crash too", async () => {
  await install(broker, rawPlugin("shy", COUNTER, { permissions: [] }));
  await broker.call("shy.next");
  const broken = `${version("2.0.0")} plugin.on.activate = () => { throw new Error("no licence"); }`;
  broker.write(rawPlugin("shy", broken, { permissions: ["llm"] }));
  for (const count of [2, 3]) {
    expect((await failureOf(reload(broker, "shy"))).reason).toBe("PERMISSIONS_WIDENED");
    expect(await failureOf(reload(broker, "shy", { acceptPermissions: ["llm"] }))).toMatchObject({
      reason: "ACTIVATE_FAILED",
      message: expect.stringMatching(/its old version is running.*no licence/),
    });
    expect((await broker.call("shy.next")).count).toBe(count);
  }
  await failureOf(broker.call("shy.exit"));
  const warnings = [expect.stringContaining("a copy of its earlier files")];
  await reaches(broker, "shy", { state: "active", version: "1.0.0", permissions: [], restarts: 1, warnings });

  broker.write(rawPlugin("shy", version("1.0.1"), { permissions: [] }));
  expect(await reload(broker, "shy")).toMatchObject({ state: "active", version: "1.0.1", warnings: [] });
});

test("when the old version does not start again either, the plugin has failed and the error gives both causes", async () => {
  const picky = `plugin.on.activate = () => {
    if (fs.existsSync(plugin.inHome("expired"))) throw new Error("expired in " + plugin.hello.version);
    return plugin.registered();
  };`;
  const { pid } = await install(broker, rawPlugin("expiring", picky));
  broker.write({ expired: "", ...rawPlugin("expiring", picky + version("2.0.0")) });
  expect((await failureOf(reload(broker, "expiring"))).message).toMatch(
    /in 2.0.0.*not start again.*in 1.0.0/s,
  );
  expect([isAlive(pid), (await broker.plugin("expiring")).state]).toEqual([false, "failed"]);
});

const FUSSY = `const check = ({ configJson, secrets }) => JSON.stringify([configJson, secrets]).includes("poison");
  plugin.on.activate = ({ context }) => {
    if (check(context)) throw new Error("bad setting");
    return plugin.registered();
  };
  plugin.on.contextChanged = (context) => void (check(context) && process.exit(7));`;

test("a setting in config.yaml that fails a reload leaves the plugin running with its earlier one", async () => {
  const setMode = (mode) =>
    broker.write({ "config.yaml": stringify({ ...config, plugins: { fussy: { config: { mode } } } }) });
  setMode("good");
  await install(broker, rawPlugin("fussy", FUSSY));
  setMode("poison");
  expect((await failureOf(reload(broker, "fussy"))).message).toMatch(/old version is running.*bad setting/);
  expect((await broker.call("fussy.info")).context.configJson).toBe('{"mode":"good"}');
  expect((await broker.plugin("fussy")).warnings).toEqual([expect.stringContaining("its earlier config")]);
  await broker.admin.setPluginConfig({ name: "fussy", key: "mode", valueJson: '"better"' });
  expect((await broker.call("fussy.info")).context.configJson).toBe('{"mode":"better"}');
});

test("a config value or a secret that ends the process is undone", async () => {
  const name = "frail";
  await install(broker, rawPlugin(name, FUSSY));
  const changes = [
    (value) => broker.admin.setPluginConfig({ name, key: "mode", valueJson: `"${value}"` }),
    (value) => broker.admin.setPluginSecret({ name, key: "KEY", value }),
  ];
  for (const change of changes) {
    await change("good");
    expect((await failureOf(change("poison"))).message).toMatch(/was undone.*exited with code 7/);
    await reaches(broker, name, { state: "active", warnings: [] });
  }
  const { context } = await broker.call("frail.info");
  expect(context).toMatchObject({ configJson: '{"mode":"good"}', secrets: { KEY: "good" } });
});

test("more permissions need consent, even before the build, and fewer need none", async () => {
  await install(broker, rawPlugin("greedy", "", { permissions: ["memory.read"] }));
  const permissions = ["memory.read", "trust.write"];
  broker.write(rawPlugin("greedy", "", { permissions, build: ["touch", "built"] }));
  const error = await failureOf(reload(broker, "greedy", { acceptPermissions: ["llm"] }));
  expect(error).toMatchObject({
    reason: "PERMISSIONS_WIDENED",
    detailsJson: '{"permissions":["trust.write"]}',
  });
  expect(inHome(broker, "plugins/greedy/built")).toBe(false);
  expect((await broker.plugin("greedy")).permissions).toEqual(["memory.read"]);
  expect(await reload(broker, "greedy", { acceptPermissions: ["trust.write"] })).toMatchObject({
    permissions,
  });
  broker.write(rawPlugin("greedy", "", { permissions: [] }));
  expect((await reload(broker, "greedy")).permissions).toEqual([]);
});

test("an old process that is lost during a reload has ended before the new one activates", async () => {
  const hangUp = `plugin.tools.hangUp = async () => {
    plugin.note("open");
    while (!fs.existsSync("successor")) await sleep(5);
    plugin.stream.end();
    await never;
  };`;
  const { pid } = await install(broker, rawPlugin("lost", STUBBORN + hangUp));
  const open = failureOf(broker.call("lost.hangUp"));
  await noted(broker, "lost", "open");
  const successor = `fs.writeFileSync("successor", "");
    plugin.on.activate = () => {
      try { process.kill(${pid}, 0); plugin.note("together"); } catch {}
      return plugin.registered();
    };`;
  broker.write(rawPlugin("lost", version("2.0.0") + successor));
  await reload(broker, "lost");
  expect((await open).code).toBe(Code.Unavailable);
  await reaches(broker, "lost", { state: "active", version: "2.0.0" });
  expect(journal(broker, "lost")).toEqual(["activate", "open", "activate"]);
});
