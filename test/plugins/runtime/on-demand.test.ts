import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { startBroker, type TestBroker } from "../../support/broker.js";
import { echoing, failureOf, lab, latch, noted } from "../../support/lab.js";
import { journal } from "../../support/raw-plugins.js";

const BRIEF = { start: "on_demand", idle_timeout: "40ms" };
const LASTING = { start: "on_demand", idle_timeout: "1h" };

const reaches = (broker: TestBroker, name: string, state: string) =>
  expect.poll(async () => (await broker.plugin(name)).state, { interval: 10 }).toBe(state);
const starts = (broker: TestBroker, name = "lab") =>
  journal(broker, name).filter((it) => it === "activate").length;
const toolIds = async (broker: TestBroker) => (await broker.tools.listTools({})).tools.map(({ id }) => id);

async function idleBroker(files = lab("lab"), settings = BRIEF, more = {}) {
  const broker = await startBroker({ files, config: { plugins: { lab: settings }, ...more } });
  if (settings === BRIEF) await reaches(broker, "lab", "idle");
  else {
    await broker.stop();
    await broker.start();
  }
  return broker;
}

test("an idle plugin has its tools and no process, and a call starts one", async () => {
  const broker = await idleBroker();
  const status = await broker.plugin("lab");
  expect([status.pid, status.version, status.reason]).toEqual([undefined, "1.0.0", ""]);
  expect(await toolIds(broker)).toContain("lab.echo");

  const { pid } = await broker.call("lab.info");
  await reaches(broker, "lab", "idle");
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  expect(journal(broker, "lab")).toEqual(["activate", "deactivate", "activate", "deactivate"]);
});

test("the next daemon lists its tools and commands and checks their input, without starting it", async () => {
  const script = `${echoing({ strict: { input: { required: ["a"] } } })}
    plugin.registration = { commands: [{ name: "say" }] };
    plugin.on.runCommand = () => ({ case: "exitCode", value: 7 });`;
  const broker = await idleBroker(lab("lab", script), LASTING);
  expect(await broker.plugin("lab")).toMatchObject({
    state: "idle",
    version: "1.0.0",
    commands: [{ name: "say" }],
  });
  expect((await failureOf(broker.call("lab.strict"))).reason).toBe("INVALID_INPUT");
  await broker.admin.getStatus({});
  await broker.memory.loadMemory({});
  expect(starts(broker)).toBe(1);

  const events = [];
  for await (const { body } of broker.admin.runPluginCommand({ plugin: "lab", command: "say" }))
    events.push(body);
  expect(events).toEqual([{ case: "exitCode", value: 7 }]);
});

test("many calls share one start, which does not count against the tool's own timeout", async () => {
  const script = `${echoing({ brisk: { timeoutMs: 500 } })}
    plugin.definitions.context = { timeoutMs: 20_000 };
    plugin.on.activate = async () => {
      if (fs.existsSync(plugin.inHome("slow"))) await sleep(700);
      return plugin.registered();
    };`;
  const broker = await idleBroker(lab("lab", script), LASTING);
  broker.write({ slow: "" });
  const inputs = Array.from({ length: 50 }, (_, n) => ({ n }));
  const context = broker.call("lab.context");
  expect(await Promise.all(inputs.map((input) => broker.call("lab.brisk", input)))).toEqual(inputs);
  expect((await context).timeoutMs).toBeLessThanOrEqual(20_000);
  expect(starts(broker)).toBe(2);
});

test("a call that comes while it stops goes to the next process", async () => {
  const script = `plugin.on.deactivate = async () => {
    while (!released("saved")) await sleep(5);
    return { case: "resultJson", value: "{}" };
  };`;
  const broker = await startBroker({ files: lab("lab", script), config: { plugins: { lab: BRIEF } } });
  await noted(broker, "deactivate");
  const call = broker.call("lab.echo", { n: 1 });
  // The broker takes requests in order, so the call is waiting once this is answered.
  expect((await broker.plugin("lab")).state).toBe("stopping");
  broker.write({ saved: "" });
  expect(await call).toEqual({ n: 1 });
  expect(starts(broker)).toBe(2);
});

test("an open call keeps it running, and so does a running plugin that depends on it", async () => {
  const files = {
    ...lab("lab"),
    ...lab("base"),
    ...lab("clock"),
    ...lab("user", "", { depends: { base: "*" } }),
  };
  const config = {
    plugin_start: "on_demand",
    limits: { idle_timeout: "40ms" },
    plugins: { user: { start: "always" } },
  };
  const broker = await startBroker({ files, config });
  const { key, reached, release } = latch(broker);
  const held = broker.call("lab.hold", { key });
  await reached();
  // Another plugin's whole life takes longer than the timeout.
  await broker.call("clock.echo");
  await reaches(broker, "clock", "idle");
  expect([(await broker.plugin("lab")).state, (await broker.plugin("base")).state]).toEqual([
    "active",
    "active",
  ]);

  release();
  await held;
  await broker.admin.unloadPlugin({ name: "user" });
  for (const name of ["lab", "base"]) await reaches(broker, name, "idle");
});

test("changed code is noticed while it is idle, and at the daemon's start", async () => {
  const broker = await idleBroker(lab("lab"), BRIEF, { limits: { health_interval: "200ms" } });
  broker.write(lab("lab", echoing({ second: {} })));
  await expect.poll(() => toolIds(broker)).toContain("lab.second");

  await broker.stop();
  broker.write(lab("lab", echoing({ third: {} })));
  await broker.start();
  expect(await toolIds(broker)).toContain("lab.third");
  expect(await toolIds(broker)).not.toContain("lab.second");
});

test("a call is checked against the tools of the code that it starts", async () => {
  const broker = await idleBroker(lab("lab", echoing({ moving: {} })), LASTING);
  broker.write(lab("lab", echoing({ moving: { input: { required: ["a"] } } })));
  expect((await failureOf(broker.call("lab.moving"))).reason).toBe("INVALID_INPUT");
});

test("a start that fails costs the calls that waited, and the next call tries again", async () => {
  const script = `plugin.on.activate = () => {
    if (released("broken")) throw { message: "no route to the server" };
    return plugin.registered();
  };`;
  const broker = await idleBroker(lab("lab", script), LASTING);
  broker.write({ broken: "" });
  expect(await failureOf(broker.call("lab.echo"))).toMatchObject({
    reason: "PLUGIN_DOWN",
    message: expect.stringContaining("no route to the server"),
    mayHaveRun: false,
  });
  expect(await broker.plugin("lab")).toMatchObject({
    state: "idle",
    reason: expect.stringContaining("no route"),
  });

  expect((await broker.cli(["doctor"])).stdout).toContain("lab did not start");

  broker.write(lab("lab"));
  expect(await broker.call("lab.echo", { n: 1 })).toEqual({ n: 1 });
});

test("new code does not get more permissions by being called", async () => {
  const broker = await idleBroker(lab("lab", "", { permissions: [] }), LASTING);
  broker.write(lab("lab", "", { permissions: ["memory.write"] }));
  expect((await failureOf(broker.call("lab.echo"))).message).toContain(
    "asks for more permissions: memory.write",
  );
  expect((await failureOf(broker.admin.loadPlugin({ name: "lab" }).next())).reason).toBe(
    "PERMISSIONS_WIDENED",
  );
  expect((await broker.plugin("lab")).permissions).toEqual([]);

  for await (const _ of broker.admin.reloadPlugin({ name: "lab", acceptPermissions: ["memory.write"] }));
  expect(await broker.plugin("lab")).toMatchObject({ state: "active", permissions: ["memory.write"] });
});

test("a reload of the config changes how it starts", async () => {
  const broker = await startBroker({ files: lab("lab") });
  const reloadWith = async (config) => {
    broker.write({ "config.yaml": stringify(config) });
    expect((await broker.admin.reloadConfig({})).failures).toEqual([]);
  };
  await reloadWith({ plugins: { lab: BRIEF } });
  await reaches(broker, "lab", "idle");
  await reloadWith({});
  await reaches(broker, "lab", "active");
});

test("a setting that needs a new process reaches one that is starting", async () => {
  const script = `plugin.on.activate = async () => {
    while (released("slow") && !released("go")) await sleep(5);
    return plugin.registered();
  };`;
  const broker = await idleBroker(lab("lab", script), LASTING);
  broker.write({
    slow: "",
    "config.yaml": stringify({ plugins: { lab: LASTING }, plugin_memory_limit: "4GiB" }),
  });
  const call = broker.call("lab.echo");
  await expect.poll(() => starts(broker)).toBe(2);
  const reloading = broker.admin.reloadConfig({});
  await expect
    .poll(async () => (await broker.admin.getStatus({})).pendingConfig)
    .not.toContain("plugin_memory_limit");
  broker.write({ go: "" });
  await Promise.all([call, reloading]);
  expect(starts(broker)).toBe(3);
});

test("an unload takes its tools away, and a removal its last registration", async () => {
  const broker = await idleBroker(lab("lab"), LASTING);
  expect((await broker.admin.unloadPlugin({ name: "lab" })).plugin.state).toBe("available");
  expect((await failureOf(broker.call("lab.echo"))).reason).toBe("TOOL_NOT_FOUND");
  expect(starts(broker)).toBe(1);

  const kept = join(broker.home.registrationsDir, "lab");
  expect(existsSync(kept)).toBe(true);
  await broker.admin.removePlugin({ name: "lab" });
  expect(existsSync(kept)).toBe(false);
});

test("a last registration that is damaged is made again", async () => {
  const broker = await idleBroker();
  await broker.stop();
  writeFileSync(join(broker.home.registrationsDir, "lab"), "\0\0");
  await broker.start();
  expect(await toolIds(broker)).toContain("lab.echo");
  expect(starts(broker)).toBe(2);
});
