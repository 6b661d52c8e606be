import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { inHome, isAlive, load, logOf, noted, reaches, reload } from "../operator.js";

const SHORT = ["start", "call", "hook", "cancel", "drain", "deactivate"].map((name) => [
  `${name}_timeout`,
  "50ms",
]);
/** What is tested is that nothing happens, so this has to pass: it is longer than any of those limits. */
const pastTheLimits = () => sleep(250);
const SCRIPT = `
  await sleep(100);
  plugin.on.activate = () => sleep(100).then(plugin.registered);
  plugin.on.onLoad = () => sleep(100).then(() => ({ case: "resultJson", value: '{"late": true}' }));
  plugin.on.deactivate = () => sleep(100).then(() => (plugin.note("saved"), { case: "resultJson", value: "{}" }));
  plugin.tools.left = (_, { context }) => ({ timeoutMs: context.timeoutMs });`;

const broker = new TestBroker({
  config: {
    limits: { ...Object.fromEntries(SHORT), health_interval: "30ms" },
    plugins: { slow: { replicas: 2 } },
  },
});
const debugMode = new AbortController();

beforeAll(async () => {
  await broker.start();
  await broker.admin.debugPlugin({ name: "slow" }, { signal: debugMode.signal }).next();
  broker.write(rawPlugin("slow", SCRIPT));
  await load(broker, "slow");
});
afterAll(() => broker.close());

test("one process starts, activates and answers a hook in its own time", async () => {
  expect(await broker.plugin("slow")).toMatchObject({ state: "active", debugging: true, replicas: [] });
  expect((await broker.call("slow.left")).timeoutMs).toBeGreaterThan(24 * 3600_000);
  expect(JSON.stringify(await broker.memory.loadMemory({}))).toMatch(/late\\*": ?true/);
});

test("a paused process keeps its life and its calls, and the status does not wait for it", async () => {
  const { pid } = await broker.plugin("slow");
  const cancel = new AbortController();
  const request = { tool: "slow.wait", inputJson: "{}" };
  const cancelled = failureOf(broker.tools.callTool(request, { signal: cancel.signal }));
  await noted(broker, "slow", "wait");
  process.kill(pid, "SIGSTOP");
  cancel.abort();
  await Promise.all([cancelled, pastTheLimits()]);
  const call = broker.call("slow.info");
  await pastTheLimits();
  expect((await broker.admin.getStatus({})).plugins).toMatchObject([{ pid, restarts: 0, warnings: [] }]);
  broker.write({ gate: "" });
  process.kill(pid, "SIGCONT");
  expect(await call).toMatchObject({ pid });
});

test("a reload waits for a paused process to save, ends it before the next starts, and holds calls", async () => {
  const { pid } = await broker.plugin("slow");
  const overlap = `if (fs.existsSync("/proc/${pid}")) fs.writeFileSync("../../overlap", "");`;
  broker.write(rawPlugin("slow", overlap + SCRIPT));
  process.kill(pid, "SIGSTOP");
  const reloaded = reload(broker, "slow");
  await reaches(broker, "slow", { state: "stopping" });
  const held = broker.call("slow.info");
  await pastTheLimits();
  expect(isAlive(pid)).toBe(true);
  expect(await logOf(broker, "slow")).toContain("If it is paused in a debugger, resume it");
  process.kill(pid, "SIGCONT");
  expect((await held).pid).toBe((await reloaded).pid);
  expect(journal(broker, "slow").slice(-3)).toEqual(["deactivate", "saved", "activate"]);
  expect(inHome(broker, "overlap")).toBe(false);
});

test("a version that fails leaves nothing running, and the next one starts", async () => {
  broker.write(rawPlugin("slow", "process.exit(4)"));
  expect((await failureOf(reload(broker, "slow"))).message).toContain("exited with code 4");
  expect(await broker.plugin("slow")).toMatchObject({ state: "failed" });
  broker.write(rawPlugin("slow", "plugin.tools.stuck = () => (plugin.note('stuck'), never);"));
  expect(await reload(broker, "slow")).toMatchObject({ state: "active" });
});

test("when the mode ends, an open call gets its deadline and a silent process is given up", async () => {
  const { pid } = await broker.plugin("slow");
  const stuck = failureOf(broker.call("slow.stuck"));
  await noted(broker, "slow", "stuck");
  debugMode.abort();
  expect((await stuck).message).toBe("slow.stuck did not finish within 50 ms (limits.call_timeout)");
  await expect.poll(() => isAlive(pid)).toBe(false);
});
