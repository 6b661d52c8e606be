import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { StackService } from "#gen/stacks";
import { Code } from "#sdk/errors";
import { TestBroker, writeFiles } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { needs } from "../../support/toolchains.js";
import { fixture, runCommand, START_MS, statusOf } from "./support.js";

const FAULTY = {
  bare: "Bare",
  future: "Future",
  stillborn: "Stillborn",
  "no-tools": "Faulty",
  "no-cli": "Faulty",
  "no-health": "Faulty",
};

describe("a Kernle-style plugin", needs("python3"), () => {
  let broker: TestBroker;
  const run = (...argv) => runCommand(broker, "probe", argv);

  beforeAll(async () => {
    const files = {
      "plugins/probe/plugin.yaml": "python: probe.py",
      "plugins/probe/probe.py": fixture("kernle/probe.py"),
    };
    for (const [name, member] of Object.entries(FAULTY)) {
      files[`plugins/${name}/plugin.yaml`] = `python: faulty:${member}`;
      files[`plugins/${name}/faulty.py`] = fixture("kernle/faulty.py");
    }
    const plugins = {
      probe: { config: { unit: "g" }, secrets: { KEY: { env: "PROBE_KEY" } } },
      "no-tools": { config: { fail: ["register_tools"] } },
      "no-cli": { config: { fail: ["register_cli", "handler"] } },
      "no-health": { config: { fail: ["health_check"] } },
    };
    broker = new TestBroker({
      files,
      config: { plugins, limits: { hook_timeout: "20s" } },
      env: { PROBE_KEY: "sesame" },
    });
    await broker.start();
  }, START_MS);
  afterAll(() => broker.close());

  test("shows its identity, commands, health and part of the status", async () => {
    const probe = await statusOf(broker, "probe");
    expect(probe).toMatchObject({
      state: "active",
      version: "2.1.0",
      description: "Shows what its host does",
      capabilities: ["probing"],
      health: { healthy: true, message: "warm" },
      warnings: [],
    });
    expect(probe.commands.map(({ name }) => name).sort()).toEqual(["oven", "shout", "yell"]);
    expect(probe.commands.find(({ name }) => name === "oven").summary).toBe("Work the oven");
    expect(JSON.parse(probe.health.detailsJson)).toEqual({ degrees: 40 });
    expect(JSON.parse(probe.statusJson)).toEqual({ version: "mine", probe: { ready: true } });
  });

  test("adds only what it changed to working memory", async () => {
    const { text } = await broker.memory.loadMemory({});
    expect(JSON.parse(text).plugins).toEqual({ probe: { crumbs: 3 } });
  });

  test.each([
    ["keywords", { a: 1 }, { sum: 11 }],
    ["keywords", { a: 1, b: 2, more: 3 }, { sum: 3 }],
    ["any_keywords", { a: 1, more: 3 }, { a: 1, more: 3 }],
    ["whole", { a: 1 }, { a: 1 }],
    ["whole_optional", { a: 1 }, { a: 1 }],
    ["nothing", { more: 3 }, { result: "called" }],
    ["nothing_whole", {}, { got: {} }],
    ["one_keyword", { options: { x: 1 } }, { got: { x: 1 } }],
    ["named_like_a_property", { args: ["x"] }, { args: ["x"] }],
    ["later", { a: 1 }, { result: 1 }],
  ])("calls the handler %s with %j", async (tool, input, output) => {
    expect(await broker.call(`probe.${tool}`, input)).toEqual(output);
  });

  test("never tries a failed handler in the other style", async () => {
    const failure = await failureOf(broker.call("probe.mistyped", { a: 1 }));
    expect(failure.code).toBe(Code.Unknown);
    expect(failure.message).toContain("unexpected keyword argument");
    expect(await broker.call("probe.attempts")).toEqual({ result: 1 });
  });

  test("outlives a handler that exits", async () => {
    expect((await failureOf(broker.call("probe.quit"))).code).toBe(Code.Unknown);
    expect(await broker.plugin("probe")).toMatchObject({ state: "active", restarts: 0 });
  });

  test("runs one method at a time, on the thread that constructed it", async () => {
    const calls = Array.from({ length: 8 }, () => broker.call("probe.alone"));
    await Promise.all([statusOf(broker, "probe"), broker.memory.loadMemory({}), run("shout", "x"), ...calls]);
    expect(await Promise.all([...calls, broker.call("probe.alone")])).toEqual(
      Array(9).fill({ together: 1, threads: 1 }),
    );
  });

  test.each([
    [["oven", "heat", "--to", "220"], 0, "220 °C", /^$/],
    [["oven", "burn"], 3, "", /^smoke\n$/],
    [["oven", "leave"], 1, "", /^left early\n$/],
    [["oven", "state"], 0, '{\n  "hot": true\n}\n', /^$/],
    [["oven", "heat", "--to", "hot"], 2, "", /^usage: tenon oven heat.*invalid int value: 'hot'/s],
    [["oven", "--help"], 0, expect.stringContaining("usage: tenon oven"), /^$/],
    [["shout", "hi"], 0, "HI\n", /^$/],
    [["yell", "hi"], 0, "HI\n", /^$/],
  ])("runs the command %j", async (argv, code, stdout, stderr) => {
    expect(await run(...argv)).toEqual({ code, stdout, stderr: expect.stringMatching(stderr) });
  });

  test("fails only the command that raises", async () => {
    expect((await failureOf(run("oven", "break"))).message).toContain("division by zero");
    expect((await run("shout", "on")).stdout).toBe("ON\n");
  });

  test("runs a command in the caller's folder, and goes back", async () => {
    writeFiles(broker.dir, { "recipe.txt": "flour" });
    expect((await run("oven", "read")).stdout).toBe("flour\n");
    expect((await broker.call("probe.own")).cwd).toBe("probe");
  });

  test("knows its identity and its own state", async () => {
    expect(await broker.call("probe.own")).toMatchObject({
      identity: [(await broker.admin.getStatus({})).coreId, "probe", "default"],
      data: [true, join(broker.home.root, "data/probe")],
      config: ["g", 7, null],
      secrets: ["sesame", null],
    });
  });

  test("writes and reads every kind of memory, and trust", async () => {
    const { ids, ...read } = await broker.call("probe.remember");
    expect(read).toEqual({
      found: ["note", ids[4], "Buy caraway", 1, "plugin:probe"],
      is_result: true,
      goal: [ids[3], "Master rye", "high", "active"],
      miller: ["miller", 0.9, 1],
      trust: [["flour", 0.75]],
    });
    const records = await Promise.all(
      ids.map(async (id) => (await broker.memory.getMemory({ id })).memory.record),
    );
    expect(records).toMatchObject([
      { kind: { value: { lessons: ["wait"], repeat: ["steam"], avoid: ["haste"] } }, tags: ["t"] },
      { kind: { value: { beliefType: "hunch", confidence: 0 } }, context: "baking" },
      { kind: { value: { name: "patience", priority: 70 } } },
      { kind: { value: { description: "by spring", goalType: "aspiration" } } },
      { kind: { value: { noteType: "errand" } }, tags: ["shop"] },
      { kind: { value: { interactionType: "trade", notes: "fair", entityType: "firm" } } },
      { kind: { value: { content: "scribble" } }, derivedFrom: [expect.any(String)] },
    ]);
  });

  test("uses the context that it kept for the call at hand", async () => {
    await broker.stub(StackService).createStack({ id: "other" });
    const { id, stack } = await broker.call("probe.jot", { text: "aside" }, { stackId: "other" });
    expect(stack).toBe("other");
    expect((await broker.memory.getMemory({ id, stackId: "other" })).memory.source).toBe("plugin:probe");
    expect((await broker.memory.getMemory({ id })).memory).toBeUndefined();
    expect((await broker.call("probe.jot", { text: "back" })).stack).toBe("default");
  });

  test("needs no member but activate", async () => {
    expect(await statusOf(broker, "bare")).toMatchObject({
      state: "active",
      health: { healthy: true },
      warnings: [],
    });
  });

  test.each([
    ["no-tools", /register_tools is out of order/, [], ["whoami"]],
    ["no-cli", /idle.*handler.*register_cli is out of order/, ["no-cli.ping"], []],
    ["no-health", /health_check is out of order/, ["no-health.ping"], ["whoami"]],
  ])("stays loaded and is unhealthy: %s", async (name, message, tools, commands) => {
    expect(await statusOf(broker, name)).toMatchObject({
      state: "active",
      health: { healthy: false, message: expect.stringMatching(message) },
      tools,
      commands: commands.map((command) => ({ name: command })),
    });
  });

  test("gives the context to a handle_cli that takes a core", async () => {
    expect((await runCommand(broker, "no-tools", ["whoami"])).stdout).toBe("whoami no-tools\n");
  });

  test("may run under another name than its own, with no warning", async () => {
    expect((await broker.plugin("no-cli")).warnings.join()).not.toContain("calls itself");
  });

  test("is held to its own protocol_version", async () => {
    expect((await broker.plugin("no-health")).warnings.join()).toMatch(/protocol.*0/);
    expect(await broker.plugin("future")).toMatchObject({
      state: "failed",
      reason: expect.stringMatching(/protocol.*2/),
    });
  });

  test("fails to start if activate raises", async () => {
    expect((await broker.plugin("stillborn")).reason).toContain("no wallet file");
  });
});
