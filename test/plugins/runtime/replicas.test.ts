import { afterAll, beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { Code } from "#sdk/errors";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { lab } from "../../support/lab.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { install, isAlive, load, logOf, noted, reaches, reload, unload, version } from "../operator.js";

const config = { limits: { drain_timeout: "300ms" }, metrics: { listen: "127.0.0.1:0" }, plugins: {} };
const broker = new TestBroker({ config });
beforeAll(() => broker.start());
afterAll(() => broker.close());

const ONE_SLOT = "plugin.registration.maxConcurrency = 1;";
const WHO =
  "plugin.tools.who = async () => { await sleep(2); return { pid: process.pid, version: plugin.hello.version }; };";
/** Each activation uses up one file in the home, such as "licence-1", and fails if none is left. */
const LICENSED = `plugin.on.activate = () => {
  const taken = [1, 2, 3].some((n) => { try { fs.unlinkSync(plugin.inHome("licence-" + n)); return true; } catch {} });
  if (!taken) throw new Error("no licence");
  return plugin.registered();
};`;

function setReplicas(name, replicas) {
  config.plugins[name] = { replicas };
  broker.write({ "config.yaml": stringify(config) });
}

async function replicated(name, count, script = "", manifest = {}) {
  setReplicas(name, count);
  return pidsOf(await install(broker, rawPlugin(name, WHO + script, manifest)));
}

const pidsOf = ({ replicas }) => replicas.map(({ pid }) => pid);
const statesOf = async (name) => (await broker.plugin(name)).replicas.map(({ state }) => state);
const waits = (name, count) =>
  expect.poll(() => journal(broker, name).filter((event) => event === "wait")).toHaveLength(count);

/** Gives the answers that 16 callers get while `work` goes on. Any failed call fails it. */
async function underLoad(name, work) {
  const answers = [];
  let calling = true;
  const callers = Array.from({ length: 16 }, async () => {
    while (calling) answers.push(await broker.call(`${name}.who`));
  });
  await Promise.all([work().finally(() => (calling = false)), ...callers]);
  return answers;
}

test("calls go to the least busy replica, and status, metrics and the log show each", async () => {
  const pids = await replicated("pair", 2, `console.log("up", process.pid);`);
  const held = broker.call("pair.wait", { gate: "pair-gate" });
  await noted(broker, "pair", "wait");
  const { replicas } = await broker.plugin("pair");
  const busy = replicas.find(({ runningCalls }) => runningCalls === 1);
  const idle = replicas.find(({ runningCalls }) => runningCalls === 0);
  for (let round = 0; round < 4; round++) expect((await broker.call("pair.who")).pid).toBe(idle.pid);

  const { url } = broker.log.find(({ msg }) => msg === "metrics_listening");
  const metrics = await (await fetch(url)).text();
  expect(metrics).toContain(`tenon_replica_running_calls{plugin="pair",replica="${busy.number}"} 1`);
  expect(metrics).toContain('tenon_replica_state{plugin="pair",replica="2",state="active"} 1');
  expect(await logOf(broker, "pair")).toContain(`stdout#2 up ${pids[1]}`);
  expect((await broker.cli(["status"])).stdout).toMatch(
    new RegExp(`pair#2 .* active +healthy .* ${pids[1]}`),
  );
  broker.write({ "pair-gate": "" });
  expect(await held).toEqual({ pid: busy.pid });

  await broker.admin.setPluginConfig({ name: "pair", key: "colour", valueJson: '"mauve"' });
  const infos = [await broker.call("pair.info"), await broker.call("pair.info")];
  expect(infos.map(({ pid }) => pid).sort()).toEqual(pids.toSorted());
  for (const { context } of infos) expect(context.configJson).toContain("mauve");
  await unload(broker, "pair");
  expect(pids.filter(isAlive)).toEqual([]);
});

test("a waiting call goes to whichever replica first has room", async () => {
  await replicated("narrow", 2, ONE_SLOT);
  const [first, second] = ["a", "b"].map((gate) => broker.call("narrow.wait", { gate }));
  await waits("narrow", 2);
  const waiting = broker.call("narrow.who");
  await broker.plugin("narrow");
  broker.write({ b: "" });
  expect((await waiting).pid).toBe((await second).pid);
  broker.write({ a: "" });
  expect((await first).pid).not.toBe((await second).pid);
});

test("a call made for an open one takes another replica's slot, and is refused when none is left", async () => {
  setReplicas("nested", 2);
  await install(broker, lab("nested", ONE_SLOT, { permissions: ["tools.call"] }));
  const echo = { tool: "nested.echo", input: { text: "through" } };
  expect(JSON.stringify(await broker.call("nested.relay", echo))).toContain("through");
  const twice = await broker.call("nested.relay", { tool: "nested.relay", input: echo });
  expect(JSON.stringify(twice)).toContain("WOULD_DEADLOCK");
});

test("the others serve while one restarts or has failed, and the plugin fails only when all have", async () => {
  broker.write({ "licence-1": "", "licence-2": "" });
  const [first, second] = await replicated("frail", 2, LICENSED);
  process.kill(first, "SIGKILL");
  await expect.poll(() => statesOf("frail")).toEqual(["restarting", "active"]);
  const answers = await underLoad("frail", async () => {
    await expect.poll(() => statesOf("frail")).toEqual(["failed", "active"]);
  });
  expect(new Set(answers.map(({ pid }) => pid))).toEqual(new Set([second]));
  expect(await broker.plugin("frail")).toMatchObject({
    state: "active",
    replicas: [{ restarts: 4, reason: expect.stringContaining("no licence") }, { restarts: 0 }],
  });

  broker.write({ "licence-1": "" });
  const revived = await load(broker, "frail");
  expect(revived.replicas).toMatchObject([{ state: "active" }, { state: "active", pid: second }]);
  for (const pid of pidsOf(revived)) process.kill(pid, "SIGKILL");
  await reaches(broker, "frail", { state: "failed", tools: [] });
  expect((await failureOf(broker.call("frail.who"))).code).toBe(Code.Unavailable);
});

test("a reload starts the new ones before it stops the old, drops no call, and applies a changed count", async () => {
  const old = await replicated("rolled", 2);
  broker.write(rawPlugin("rolled", WHO + version("2.0.0")));
  const answers = await underLoad("rolled", async () => {
    setReplicas("rolled", 3);
    const { replicas } = await reload(broker, "rolled");
    expect(replicas.filter(({ state }) => state === "active")).toHaveLength(3);
    setReplicas("rolled", 1);
    await reload(broker, "rolled");
  });
  await reaches(broker, "rolled", { state: "active", version: "2.0.0", replicas: [] });
  expect(old.filter(isAlive)).toEqual([]);
  expect(new Set(answers.map(({ version }) => version))).toEqual(new Set(["1.0.0", "2.0.0"]));
  const signs = journal(broker, "rolled").map((event) => (event === "activate" ? "+" : "-"));
  expect(signs.join("")).toBe("++" + "+++--" + "+---");
});

test("a call that outlasts the drain ends on its old replica, and a new tool reaches only new ones", async () => {
  const old = await replicated("slow", 2);
  const held = broker.call("slow.wait", { gate: "slow-gate" });
  await noted(broker, "slow", "wait");
  const secondWaits = `plugin.tools.fresh = plugin.tools.who;
    if (fs.existsSync("first")) while (!fs.existsSync("go")) await sleep(10);
    fs.writeFileSync("first", "");`;
  broker.write(rawPlugin("slow", WHO + secondWaits));
  const reloading = reload(broker, "slow");
  await reaches(broker, "slow", { tools: expect.arrayContaining(["slow.fresh"]) });
  const fresh = await Promise.all(Array.from({ length: 8 }, () => broker.call("slow.fresh")));
  expect(new Set(fresh.map(({ pid }) => pid)).size).toBe(1);
  broker.write({ "plugins/slow/go": "" });
  await reloading;
  expect(await statesOf("slow")).toContain("stopping");
  broker.write({ "slow-gate": "" });
  expect(old).toContain((await held).pid);
  await expect.poll(() => statesOf("slow")).toEqual(["active", "active"]);
  expect(old.filter(isAlive)).toEqual([]);
});

test("a reload in which any new replica fails leaves the old ones running, with their own tools", async () => {
  const old = await replicated("picky", 2);
  broker.write(rawPlugin("picky", `${WHO + LICENSED + version("2.0.0")}delete plugin.tools.echo;`));
  await underLoad("picky", async () => {
    expect(await failureOf(reload(broker, "picky"))).toMatchObject({
      reason: "RELOAD_ABANDONED",
      message: expect.stringMatching(/was not reloaded.*no licence/),
    });
    expect(pidsOf(await broker.plugin("picky"))).toEqual(old);

    broker.write({ "licence-1": "" });
    expect(await failureOf(reload(broker, "picky"))).toMatchObject({
      reason: "RELOAD_ABANDONED",
      message: expect.stringMatching(/old version is running.*no licence/),
    });
  });
  await expect.poll(async () => pidsOf(await broker.plugin("picky"))).toEqual(old);
  expect((await broker.call("picky.who")).version).toBe("1.0.0");
  expect(await broker.call("picky.echo", { a: 1 })).toEqual({ a: 1 });
});

test("an unload in the middle of a reload leaves no process", async () => {
  const old = await replicated("cut", 2);
  broker.write(
    rawPlugin("cut", `plugin.on.activate = () => { plugin.note("pid " + process.pid); return never; };`),
  );
  const reloading = failureOf(reload(broker, "cut"));
  await expect.poll(() => journal(broker, "cut").at(-1)).toMatch(/^pid/);
  const successor = Number(journal(broker, "cut").at(-1).slice(4));
  await unload(broker, "cut");
  expect((await reloading).reason).toBe("PLUGIN_DOWN");
  expect([...old, successor].filter(isAlive)).toEqual([]);
  expect(await broker.plugin("cut")).toMatchObject({ state: "available", replicas: [] });
});

test.each([0, 1.5, 65, "two"])("replicas: %s is refused", async (count) => {
  setReplicas("pair", count);
  expect((await failureOf(load(broker, "pair"))).message).toContain("replicas");
});
