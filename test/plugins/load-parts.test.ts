import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "#sdk";
import { ROOT, startBroker } from "../support/broker.js";
import { note } from "../support/memory.js";
import { journal, rawPlugin } from "../support/raw-plugins.js";
import { needs } from "../support/toolchains.js";

const answering = (name, body, manifest?) =>
  rawPlugin(
    name,
    `plugin.on.onLoad = async (load) => { plugin.note("load"); return { case: "resultJson", value: await (${body}) } }`,
    manifest,
  );
const reasons = ({ missingParts }) => Object.fromEntries(missingParts.map((it) => [it.plugin, it.reason]));

test("sound parts are shown, the others reported, and a distrusted plugin is not asked", async () => {
  const seen = `JSON.stringify({ notes: load.loadJson && JSON.parse(load.loadJson).notes.length }, null, 2)`;
  const broker = await startBroker({
    files: {
      ...answering("reader", seen),
      ...answering("blind", seen, { permissions: [] }),
      ...answering("failing", `Promise.reject(new Error("no shelf"))`),
      ...answering("late", "never"),
      ...answering("list", `"[1]"`),
      ...answering("huge", `JSON.stringify({ text: "x".repeat(70000) })`),
      ...answering("wordy", `JSON.stringify({ text: "x ".repeat(15000) })`),
      ...rawPlugin("hookless"),
    },
  });
  await broker.memory.writeMemories({ records: [note("one")] });
  const loaded = await broker.memory.loadMemory({});
  expect(JSON.parse(loaded.text).plugins).toEqual({ reader: { notes: 1 }, blind: { notes: "" } });
  expect(reasons(loaded)).toEqual({
    failing: "failed",
    late: "late",
    list: "malformed",
    huge: "too_large",
    wordy: "too_large",
  });

  await broker.trust.setTrust({ entity: "plugin:reader", domain: "general", score: 0 });
  await broker.trust.setTrust({ entity: "plugin:blind", domain: "memory", score: 0.2 });
  const { code, stdout, stderr } = await broker.cli([
    "load",
    "--json",
    "--budget",
    "3000",
    "--stack",
    "default",
  ]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout).plugins).toEqual({});
  expect(JSON.parse(stdout).usage).toMatchObject({
    budget: 3000,
    reasons: { reader: "distrusted", blind: "distrusted", late: "late" },
  });
  expect(stderr).toContain("The part of failing was left out: no shelf");
  expect(journal(broker, "reader")).toEqual(["activate", "load"]);
  expect(journal(broker, "late")).toEqual(["activate", "load", "cancel"]);
});

test("a hook works on the stack being loaded, and its own load asks nobody", async () => {
  const source = `
    import { definePlugin, tool } from "tenon-sdk";
    export default definePlugin({
      name: "inner",
      version: "1.0.0",
      tools: { load: tool({ description: "Loads", run: async (_input, context) => JSON.parse((await context.load()).text) }) },
      async onLoad(context) {
        const { stackId, missingParts } = await context.load();
        return { stackId, reason: missingParts[0].reason };
      },
    });`;
  const broker = await startBroker({
    files: { "plugins/inner_plugin.js": source },
    config: { limits: { hook_timeout: "20s" } },
  });
  await broker.cli(["stack", "create", "other"]);
  const client = connect({ address: broker.address });
  onTestFinished(() => client.close());
  const { text } = await client.load({ stackId: "other", format: "markdown" });
  expect(text).toContain('- [plugin:inner] `{"stackId":"other","reason":"nested"}`');
  expect((await broker.call("inner.load")).plugins).toEqual({
    inner: { stackId: "default", reason: "nested" },
  });
  await expect(client.load({ format: "xml" })).rejects.toThrow('not "xml"');

  await broker.cli(["stack", "detach"]);
  expect(await client.load()).toMatchObject({ stackId: undefined, more: [], missingParts: [] });
});

test("a hook that blocks its process is given as long as a call", async () => {
  const block = `(Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500), "{}")`;
  const limits = { hook_timeout: "100ms", cancel_timeout: "100ms", health_interval: "300ms" };
  const broker = await startBroker({ files: answering("slow", block), config: { limits } });
  expect(reasons(await broker.memory.loadMemory({}))).toEqual({ slow: "late" });
  await expect.poll(() => journal(broker, "slow")).toContain("cancel");
  expect(await broker.plugin("slow")).toMatchObject({ state: "active", restarts: 0 });
});

test("a hook that never ends costs the process once a call would have", async () => {
  const limits = { hook_timeout: "100ms", cancel_timeout: "100ms", call_timeout: "300ms" };
  const broker = await startBroker({ files: answering("stuck", "never"), config: { limits } });
  await broker.memory.loadMemory({});
  await expect.poll(async () => (await broker.plugin("stuck")).restarts).toBe(1);
});

test("the examples add their parts", { ...needs("python3"), timeout: 120_000 }, async () => {
  const broker = await startBroker({ config: { limits: { hook_timeout: "20s" } } });
  await Promise.all(
    ["shelf", "sources"].map((name) => broker.cli(["plugin", "add", join(ROOT, "plugins/examples", name)])),
  );
  await broker.call("shelf.add", { title: "Persuasion" });
  await broker.call("sources.claim", { source: "almanac.example", statement: "Rain on Monday" });
  const { stdout } = await broker.cli(["load"]);
  expect(stdout).toMatch(/^- \[plugin:sources, [\d-]+\] almanac.example claims: Rain on Monday/m);
  expect(stdout).toMatch(/^- \[plugin:shelf\] `{"up_next":.*Persuasion/m);
  expect(stdout).toMatch(/^- \[plugin:sources\] `{"most_trusted":/m);
});
