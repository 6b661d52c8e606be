import { renameSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { Code } from "#sdk/errors";
import { ROOT, TestBroker } from "../support/broker.js";
import { needs } from "../support/toolchains.js";
import { attachTo } from "./stand-in-broker.js";

const SOURCES = join(ROOT, "plugins/examples/sources");
const MIRROR = join(import.meta.dirname, "mirror.py");

describe("the sources example", needs("python3"), () => {
  let broker: TestBroker;
  let python: string;
  const env = { PYTHONPATH: `${SOURCES}:${SOURCES}/gen`, PYTHONDONTWRITEBYTECODE: "1" };

  async function drain(events) {
    const all = [];
    for await (const event of events) all.push(event.body);
    return all;
  }

  async function settled(source: string, statement: string, held: boolean, domain?: string) {
    const { claim } = await broker.call("sources.claim", { source, statement, domain });
    return broker.call("sources.settle", { claim, held });
  }

  async function status() {
    return (await broker.admin.getStatus({})).plugins.find(({ name }) => name === "sources");
  }

  beforeAll(async () => {
    broker = await new TestBroker({ config: { limits: { hook_timeout: "20s" } } }).start();
    await drain(broker.admin.addPlugin({ source: { case: "path", value: SOURCES } }));
    python = join(broker.home.pluginsDir, "sources/.venv/bin/python");
  });
  afterAll(() => broker.close());

  test("trust follows a source's record, in each domain apart", async () => {
    await settled("almanac.example", "Rain on Monday", true, "weather");
    await settled("almanac.example", "Rain on Tuesday", true, "weather");
    expect(await settled("almanac.example", "Snow in June", false, "weather")).toEqual({
      source: "almanac.example",
      domain: "weather",
      held: 2,
      failed: 1,
      open: 0,
      trust: 0.6,
    });
    await settled("almanac.example", "The moon is cheese", false);

    const { assessments } = await broker.trust.getTrust({ entity: "almanac.example" });
    expect(assessments.toSorted((a, b) => a.score - b.score)).toMatchObject([
      { domain: "general", score: 0.333, evidence: "0 of 1 claims held", source: "plugin:sources" },
      { domain: "weather", score: 0.6, evidence: "2 of 3 claims held", source: "plugin:sources" },
    ]);
  });

  test.each([
    { word: "Zürich", held: true, kinds: ["belief", "episode"] },
    { word: "Atlantis", held: false, kinds: ["episode"] },
  ])("a claim with held=$held leaves $kinds that rest on its note", async ({ word, held, kinds }) => {
    const statement = `${word} has trams`;
    const { claim, memory } = await broker.call("sources.claim", { source: "atlas.example", statement });
    await broker.call("sources.settle", { claim, held });

    const found = (await broker.memory.searchMemories({ query: word })).results.map((match) => match.memory);
    const derived = found.filter(({ record }) => record.derivedFrom.includes(memory));
    expect(derived.map(({ record }) => record.kind.case).sort()).toEqual(kinds);
    expect(found.find(({ id }) => id === memory).record.kind.value.content).toContain(statement);
    expect(new Set(found.map(({ source }) => source))).toEqual(new Set(["plugin:sources"]));
  });

  test("a claim is settled once, however many try together", async () => {
    const { claim } = await broker.call("sources.claim", { source: "race.example", statement: "First" });
    const tries = Array.from({ length: 5 }, () => broker.call("sources.settle", { claim, held: true }));
    const outcomes = await Promise.all(tries.map((call) => call.catch((error) => error.code)));
    expect(outcomes.filter((outcome) => outcome.held === 1)).toHaveLength(1);
    expect(outcomes.filter((outcome) => outcome === Code.FailedPrecondition)).toHaveLength(4);
  });

  test.each([
    ["settle", { claim: 99_999, held: true }, Code.NotFound, "no claim 99999"],
    ["claim", { source: " ", statement: "Blank" }, Code.InvalidArgument, "/source"],
    ["claim", { source: "plugin:shelf", statement: "Trust me" }, Code.InvalidArgument, "/source"],
  ])("%s refuses %j", async (tool, input, code, cause) => {
    const refusal = { code, message: expect.stringContaining(cause) };
    await expect(broker.call(`sources.${tool}`, input)).rejects.toMatchObject(refusal);
  });

  test("a changed config reaches the running plugin, and rescore applies it with progress", async () => {
    await settled("cautious.example", "Slow and steady", true);
    const { pid } = await broker.plugin("sources");
    await broker.admin.setPluginConfig({ name: "sources", key: "caution", valueJson: "9" });
    const events = await drain(broker.tools.streamTool({ tool: "sources.rescore" }));
    await broker.admin.setPluginConfig({ name: "sources", key: "caution" });

    const { rescored } = JSON.parse(events.at(-1).value);
    expect(events.at(-2)).toMatchObject({ case: "progress", value: { done: rescored, total: rescored } });
    const { assessments } = await broker.trust.getTrust({ entity: "cautious.example" });
    expect(assessments).toMatchObject([{ score: 0.55 }]);
    expect(await broker.plugin("sources")).toMatchObject({ pid });
  });

  test("its command lists open claims, and answers wrong usage with code 2", async () => {
    await broker.call("sources.claim", { source: "open.example", statement: "Café opens at 8" });
    expect(await broker.cli(["claims", "--source", "open.example"])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^ *\d+ {2}open\.example \(general\): Café opens at 8\n$/),
    });
    expect(await broker.cli(["plugin", "run", "sources", "claims", "--nope"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("unrecognized arguments: --nope"),
    });
  });

  test("the status has its health and its own part", async () => {
    const before = JSON.parse((await status()).statusJson);
    await broker.call("sources.claim", { source: "status.example", statement: "New" });
    const after = await status();
    expect(after).toMatchObject({ state: "active", health: { healthy: true }, warnings: [] });
    expect(JSON.parse(after.statusJson)).toEqual({
      sources: before.sources + 1,
      open_claims: before.open_claims + 1,
    });

    const ledger = join(broker.home.dataDir, "sources/claims.db");
    renameSync(ledger, `${ledger}.away`);
    const { health } = await status();
    renameSync(`${ledger}.away`, ledger);
    expect(health).toMatchObject({ healthy: false, message: expect.stringContaining("claims.db is gone") });
  });

  test("a reload keeps the claims and the virtual environment", async () => {
    await settled("kept.example", "Still here", true);
    const before = await broker.call("sources.list");
    const { pid } = await broker.plugin("sources");
    const events = await drain(broker.admin.reloadPlugin({ name: "sources" }));

    expect(events.filter(({ value }) => /Installing grpcio/.test(value))).toEqual([]);
    expect(events.at(-1).value.pid).not.toBe(pid);
    expect(await broker.call("sources.list")).toEqual(before);
  });

  test("it offers its ranking to working memory", async () => {
    await settled("ranked.example", "On top", true);
    const dataDir = join(broker.home.dataDir, "sources");
    const plugin = await attachTo([python, join(SOURCES, "main.py")], env);
    plugin.send(
      { id: 1, body: activate({ dataDir, configJson: '{"caution": 2}' }) },
      { id: 2, body: { case: "onLoad", value: { context: { stackId: "default" } } } },
    );
    const { sources } = await broker.call("sources.list");
    expect(JSON.parse((await plugin.answer(2)).value)).toEqual({ most_trusted: sources.slice(0, 10) });
  });

  describe("its protocol module", () => {
    beforeAll(async () => {
      broker.write({ "plugins/mirror/plugin.yaml": stringify({ command: [python, MIRROR], env }) });
      await broker.admin.listPlugins({});
      await drain(broker.admin.loadPlugin({ name: "mirror" }));
    });

    test.each([
      ['{"id": 9007199254740993, "n": 1, "unit": "s"}', '{"id":9007199254740993,"n":1,"unit":"s"}'],
      ['{"id": 9007199254740993, "n": 1}', '{"id":9007199254740993,"n":1,"unit":"m"}'],
    ])("echoes the numbers of %s exactly", async (inputJson, outputJson) => {
      expect(await broker.tools.callTool({ tool: "mirror.echo", inputJson })).toMatchObject({ outputJson });
    });

    test("carries more than gRPC's default of 4 MiB", async () => {
      const text = "x".repeat(5 * 1024 * 1024);
      expect((await broker.call("mirror.echo", { text })).text).toHaveLength(text.length);
    });

    test("a cancelled call gives back the only slot", async () => {
      for await (const { body } of broker.tools.streamTool({ tool: "mirror.wait" })) {
        expect(body).toMatchObject({ case: "progress", value: { message: "waiting" } });
        break;
      }
      expect(await broker.call("mirror.divide", { by: 4 }, { timeoutMs: 10_000 })).toEqual({
        quotient: 0.25,
      });
    });

    test("an exception fails only its call", async () => {
      const failure = { code: Code.Unknown, message: expect.stringContaining("ZeroDivisionError") };
      await expect(broker.call("mirror.divide", { by: 0 })).rejects.toMatchObject(failure);
      expect(await broker.plugin("mirror")).toMatchObject({ state: "active", restarts: 0 });
    });

    test("answers what it does not know, and a call cancelled in its own batch", async () => {
      const plugin = await attachTo([python, MIRROR], env);
      plugin.send(
        { id: 1, body: activate() },
        { id: 0 },
        { id: 2 },
        { id: 3, body: { case: "execute", value: { name: "wait", inputJson: "{}" } } },
        { body: { case: "cancel", value: { requestId: 3 } } },
      );
      expect(await plugin.answer(2)).toMatchObject({ case: "failure", value: { code: Code.Unimplemented } });
      expect(await plugin.answer(3)).toMatchObject({ case: "failure", value: { code: Code.Cancelled } });
      expect(plugin.received.filter(({ id }) => id === 0)).toMatchObject([{ body: { case: "hello" } }]);
    });

    test.each([
      { asked: true, ending: "end", code: 0 },
      { asked: false, ending: "end", code: 0 },
      { asked: false, ending: "vanish", code: 1 },
    ])("deactivates once and exits: %j", async ({ asked, ending, code }) => {
      const plugin = await attachTo([python, MIRROR], env);
      plugin.send({ id: 1, body: activate() });
      plugin.send({ id: 2, body: { case: asked ? "deactivate" : "onStatus", value: {} } });
      expect(await plugin.answer(2)).toEqual({ case: "resultJson", value: "{}" });
      plugin[ending]();
      expect(await plugin.exited).toEqual({ code, stdout: "deactivated\n" });
    });
  });
});

function activate(context = {}) {
  return { case: "activate", value: { context: { maxPayloadBytes: 65_536, ...context } } };
}
