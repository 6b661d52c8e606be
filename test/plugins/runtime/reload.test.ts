import { afterAll, beforeAll, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { inHome, install, isAlive, noted, reaches, reload, STUBBORN, version } from "../operator.js";

const broker = new TestBroker({ config: { limits: { drain_timeout: "3s", kill_timeout: "500ms" } } });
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

test("a new process that fails to activate is a failed start, which a later reload mends", async () => {
  const { pid } = await install(broker, rawPlugin("shy"));
  broker.write(rawPlugin("shy", `plugin.on.activate = () => { throw new Error("no licence"); }`));
  expect((await failureOf(reload(broker, "shy"))).reason).toBe("ACTIVATE_FAILED");
  expect(isAlive(pid)).toBe(false);
  const error = await failureOf(broker.call("shy.echo"));
  expect(error).toMatchObject({ code: Code.Unavailable, message: expect.stringContaining("no licence") });
  broker.write(rawPlugin("shy", version("1.0.1")));
  expect(await reload(broker, "shy")).toMatchObject({ state: "active", version: "1.0.1" });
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
