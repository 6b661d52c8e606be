import { spawn } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { credentials, makeClientConstructor } from "@grpc/grpc-js";
import { service as healthService } from "grpc-health-check";
import { expect, test } from "vitest";
import { isAlive, killAfterTest, load, noted, STUBBORN, unload } from "../plugins/operator.js";
import { prepareBroker, startBroker, writeFiles } from "../support/broker.js";
import { failureOf } from "../support/failure.js";
import { journal, rawPlugin } from "../support/raw-plugins.js";

async function health(socket) {
  const client = new (makeClientConstructor(healthService, "Health"))(
    `unix://${socket}`,
    credentials.createInsecure(),
  );
  const { status } = await promisify(client.check.bind(client))({ service: "" }).finally(() =>
    client.close(),
  );
  return status;
}

test("after SIGKILL one plugin exits, and the next daemon ends the other but no stranger", async () => {
  const broker = await startBroker({
    ownProcess: true,
    config: { limits: { kill_timeout: "300ms" } },
    files: { ...rawPlugin("meek"), ...rawPlugin("stubborn", STUBBORN) },
  });
  const [meek, stubborn] = (await broker.admin.listPlugins({})).plugins.map(({ pid }) => pid);
  killAfterTest(stubborn);
  await broker.stop("SIGKILL");
  await expect.poll(() => isAlive(meek)).toBe(false);
  expect(isAlive(stubborn)).toBe(true);

  const stranger = spawn("sleep", ["999"], { detached: true, stdio: "ignore" });
  killAfterTest(stranger.pid);
  broker.write({ "run/children/reused.json": JSON.stringify({ pid: stranger.pid, started: "long ago" }) });
  await broker.start();
  expect([stubborn, stranger.pid].map(isAlive)).toEqual([false, true]);
  expect(await broker.call("stubborn.echo", { n: 1 })).toEqual({ n: 1 });
  expect(readdirSync(join(broker.home.runDir, "children"))).toHaveLength(2);
});

test("a home with a long path is private, healthy on both sockets, and held by one daemon", async () => {
  const broker = await startBroker({ ownProcess: true, homeName: "h".repeat(150), files: rawPlugin("a") });
  const { root, operatorSocket, pluginSocket } = broker.home;
  expect(statSync(root).mode & 0o777).toBe(0o700);
  for (const socket of [operatorSocket, pluginSocket]) {
    expect(statSync(socket).isSocket()).toBe(true);
    expect(await health(socket)).toBe("SERVING");
  }
  const second = await broker.cli(["serve"]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining(`pid ${broker.daemon.pid}`) });
  expect(await broker.call("a.echo", { n: 1 })).toEqual({ n: 1 });
});

test("SIGTERM lets an open call finish, and an unloaded plugin stays so until it is loaded", async () => {
  const broker = await startBroker({ files: { ...rawPlugin("on"), ...rawPlugin("off") } });
  await unload(broker, "off");
  const open = broker.call("on.wait");
  await noted(broker, "on", "wait");
  const stopping = broker.stop();
  await expect.poll(() => health(broker.home.operatorSocket)).toBe("NOT_SERVING");
  broker.write({ gate: "" });
  const { pid } = await open;
  expect([await stopping, isAlive(pid)]).toEqual([0, false]);
  expect(journal(broker, "on")).toEqual(["activate", "wait", "deactivate"]);
  expect(readdirSync(broker.home.runDir).filter((file) => /sock|pid/.test(file))).toEqual([]);

  await broker.start();
  expect((await broker.admin.listPlugins({})).plugins.map(({ state }) => state)).toEqual([
    "available",
    "active",
  ]);
  expect((await load(broker, "off")).state).toBe("active");
});

test("SIGTERM during start-up ends the plugins that are starting", async () => {
  const script =
    "plugin.on.activate = () => { plugin.note(process.pid); plugin.note('stuck'); return never; }";
  const broker = prepareBroker({
    ownProcess: true,
    config: { limits: { start_timeout: "5m" } },
    files: rawPlugin("a", script),
  });
  const starting = failureOf(broker.start());
  await noted(broker, "a", "stuck");
  expect(await health(broker.home.operatorSocket)).toBe("NOT_SERVING");
  expect(await broker.stop()).toBe(0);
  await starting;
  expect(isAlive(Number(journal(broker, "a")[1]))).toBe(false);
  expect(broker.log.at(-1).msg).toBe("stopped");
});

test("start returns when the daemon is ready, and stop when it is gone", async () => {
  const broker = prepareBroker({ files: { "config.yaml": "limts: {}" } });
  expect(await broker.cli(["start"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("config.yaml:1"),
  });
  broker.write({ "config.yaml": "", "plugins/broken/plugin.yaml": "" });
  writeFiles(broker.dir, rawPlugin("a", "", {}, "extra/a"));
  const started = await broker.cli(["start", "--plugins", "extra"]);
  const pid = Number(/pid (\d+)/.exec(started.stdout)[1]);
  killAfterTest(pid);
  expect(started).toMatchObject({ code: 0, stderr: expect.stringContaining("broken") });
  const [address, call] = await Promise.all([broker.cli(["address"]), broker.cli(["call", "a.echo"])]);
  expect([address.stdout.trim(), call.stdout.trim()]).toEqual([broker.address, "{}"]);
  expect([(await broker.cli(["stop"])).code, isAlive(pid)]).toEqual([0, false]);
  expect(await broker.cli(["stop"])).toMatchObject({ code: 0, stdout: expect.stringContaining("No daemon") });
});
