import { readdirSync, statSync } from "node:fs";
import { connect } from "node:http2";
import { createConnection } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { MemoryService } from "#gen/memory";
import { PluginProtocol } from "#gen/plugin";
import { Code } from "#sdk/errors";
import { Channel, responses } from "#sdk/wire/channel";
import { TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { journal, rawPlugin } from "../../support/raw-plugins.js";
import { inHome, install, isAlive, load, logOf, noted, reaches, STUBBORN, unload } from "../operator.js";

describe("crashes, unloads and logs", () => {
  const limits = { kill_timeout: "300ms", deactivate_timeout: "2s", max_log_file_bytes: 100_000 };
  const broker = new TestBroker({ config: { limits } });
  beforeAll(() => broker.start());
  afterAll(() => broker.close());

  test("an exit fails the open calls, replays none, and the next call waits for the restart", async () => {
    const { pid } = await install(broker, rawPlugin("frail"));
    const open = failureOf(broker.call("frail.wait"));
    await noted(broker, "frail", "wait");
    for (const error of [await failureOf(broker.call("frail.exit")), await open]) {
      expect(error).toMatchObject({ code: Code.Unavailable, reason: "PLUGIN_EXITED", mayHaveRun: true });
    }
    expect((await broker.call("frail.info")).pid).not.toBe(pid);
    expect(journal(broker, "frail")).toEqual(["activate", "wait", "exit", "activate"]);
  });

  test("five failures end in failed, until it is loaded", async () => {
    await install(broker, rawPlugin("doomed"));
    for (let crash = 0; crash < 5; crash++) await failureOf(broker.call("doomed.exit"));
    await reaches(broker, "doomed", { state: "failed", restarts: 4, tools: [] });
    expect((await failureOf(broker.call("doomed.echo"))).message).toMatch(
      /failed 5 times.*exited with code 3/,
    );
    expect((await load(broker, "doomed")).state).toBe("active");
  });

  test("an unload ends a plugin that ignores SIGTERM, and what it started", async () => {
    const script = `${STUBBORN} plugin.tools.child = () => ({ pid: spawn("sh", ["-c", "trap '' TERM; exec sleep 999"]).pid });`;
    const { pid } = await install(broker, rawPlugin("stubborn", script));
    const child = await broker.call("stubborn.child");
    await unload(broker, "stubborn");
    expect([pid, child.pid].filter(isAlive)).toEqual([]);
  });

  test("an unload refuses new calls and lets open ones finish", async () => {
    const { pid } = await install(broker, rawPlugin("polite"));
    const open = broker.call("polite.wait", { gate: "polite-gate" });
    await noted(broker, "polite", "wait");
    const unloading = unload(broker, "polite");
    await reaches(broker, "polite", { state: "stopping" });
    expect((await failureOf(broker.call("polite.echo"))).code).toBe(Code.Unavailable);
    expect(journal(broker, "polite")).not.toContain("deactivate");
    broker.write({ "polite-gate": "" });
    expect(await open).toEqual({ pid });
    expect((await unloading).plugin.state).toBe("available");
  });

  test.each([
    ["throws", `{ throw new Error("disk full"); }`, "disk full"],
    ["hangs", "never", "no answer within 2000 ms"],
  ])("tools, commands and token are gone even if Deactivate %s", async (name, body, logged) => {
    const script = `plugin.registration.commands = [{ name: "hi" }]; plugin.on.deactivate = () => ${body}`;
    const { pid } = await install(broker, rawPlugin(name, script));
    const { env } = await broker.call(`${name}.info`);
    const channel = new Channel(env.TENON_ADDRESS, { token: env.TENON_TOKEN });
    onTestFinished(() => channel.close());
    const attach = () => failureOf(responses(channel.stub(PluginProtocol).attach()).next());
    const search = () => channel.stub(MemoryService).searchMemories({ query: "x" });
    expect((await attach()).reason).toBe("ALREADY_ATTACHED");
    expect((await search()).results).toEqual([]);
    expect((await broker.call(`${name}.info`)).pid).toBe(pid);

    expect((await unload(broker, name)).plugin).toMatchObject({
      state: "available",
      tools: [],
      commands: [],
    });
    expect((await failureOf(search())).code).toBe(Code.Unauthenticated);
    expect((await attach()).code).toBe(Code.Unauthenticated);
    expect(isAlive(pid)).toBe(false);
    expect(inHome(broker, `data/${name}`)).toBe(true);
    expect(await logOf(broker, name)).toContain(`Deactivate failed: ${logged}`);
  });

  test("10 MB without a newline is cut, and a log is rotated", async () => {
    const script = `plugin.tools.print = async ({ length, times, end }) => {
      for (let n = 0; n < times; n++) await new Promise((done) => process.stderr.write("x".repeat(length) + end, done));
      if (end) console.error("the end");
    };`;
    await install(broker, rawPlugin("loud", script));
    expect(await broker.call("loud.print", { length: 10_000_000, times: 1, end: "" })).toEqual({});
    await expect.poll(() => logOf(broker, "loud")).toMatch(/stderr x{16384}… \[cut\]$/);
    await broker.call("loud.print", { length: 1000, times: 2000, end: "\n" });
    await expect.poll(() => logOf(broker, "loud")).toMatch(/the end$/);
    await unload(broker, "loud");
    await logOf(broker, "loud");
    const dir = join(broker.home.logsDir, "plugins/loud");
    await expect.poll(() => readdirSync(dir)).toEqual(["output.log", "output.log.1"]);
    for (const file of readdirSync(dir)) expect(statSync(join(dir, file)).size).toBeLessThan(200_000);
  });
});

describe("health", () => {
  const broker = new TestBroker({ config: { limits: { health_interval: "300ms", hook_timeout: "20s" } } });
  const checks = (name) => journal(broker, name).filter((event) => event === "check").length;
  const answering = (answer) => `plugin.on.healthCheck = async () => { plugin.note("check"); ${answer} };`;
  const healthy = `return { case: "health", value: { healthy: true } };`;
  beforeAll(() => broker.start());
  afterAll(() => broker.close());

  test("three silent checks restart a plugin, but not while an earlier call is open", async () => {
    const script = answering(`if (plugin.silent) await never; ${healthy}`);
    const { pid } = await install(
      broker,
      rawPlugin(
        "busy",
        `${script} plugin.tools.work = () => { plugin.silent = true; return plugin.tools.wait({}); };`,
      ),
    );
    const open = broker.call("busy.work");
    await noted(broker, "busy", "wait");
    const before = checks("busy");
    await expect.poll(() => checks("busy")).toBeGreaterThan(before + 5);
    expect(await broker.plugin("busy")).toMatchObject({ pid, health: { healthy: false } });
    broker.write({ gate: "" });
    expect(await open).toEqual({ pid });
    await reaches(broker, "busy", { state: "active", restarts: 1 });
    expect(await logOf(broker, "busy")).toContain("left 3 health checks unanswered");
  });

  test("a plugin that answers late is not dead", async () => {
    const { pid } = await install(broker, rawPlugin("late", answering(`await sleep(350); ${healthy}`)));
    await expect.poll(() => checks("late")).toBeGreaterThan(6);
    expect(await broker.plugin("late")).toMatchObject({ pid, restarts: 0 });
  });

  test("an idle, unhealthy plugin stays connected and is still called", async () => {
    const script = answering(`return { case: "health", value: { message: "low on ink" } };`);
    const { pid } = await install(broker, rawPlugin("idle", script));
    await expect.poll(() => checks("idle")).toBeGreaterThan(6);
    expect((await broker.plugin("idle")).health).toMatchObject({ healthy: false, message: "low on ink" });
    expect((await broker.call("idle.info")).pid).toBe(pid);
  });

  test("keepalive pings on an idle connection are never too many", async () => {
    const session = connect("http://localhost", {
      createConnection: () => createConnection(broker.home.pluginSocket),
    });
    onTestFinished(() => session.destroy());
    await new Promise((connected) => session.once("remoteSettings", connected));
    for (let ping = 0; ping < 100; ping++) await promisify(session.ping.bind(session))();
    expect(session.closed).toBe(false);
  });
});
