import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { startBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { embeddingOf, startModelServer } from "../../support/model-server.js";
import { needs } from "../../support/toolchains.js";
import { fixture, START_MS } from "./support.js";

const files = { "plugins/atlas_plugin.py": fixture("chaoscypher/atlas_plugin.py") };

describe("a Chaos Cypher-style tool's services", needs("python3"), () => {
  let broker: TestBroker;
  let model: Awaited<ReturnType<typeof startModelServer>>;
  const run = (method, input = {}, request = {}) => broker.call("atlas.run", { method, ...input }, request);

  beforeAll(async () => {
    model = await startModelServer();
    broker = new TestBroker({ files, config: { llm: model.config } });
    await broker.start();
  }, START_MS);
  afterAll(async () => {
    await broker.close();
    await model.close();
  });

  test("it asks the model, stores the answer in the graph, and finds it", async () => {
    model.reply("A cathedral city");
    expect(await run("describe", { label: "Lincoln" }, { thinkingMode: "low" })).toMatchObject({
      answer: {
        content: "A cathedral city",
        model: "test-chat",
        usage: { prompt_tokens: 2 },
        tokens_used: 5,
      },
      status: { status: "succeeded", error: null },
      cancelled: false,
      node: { label: "Lincoln", properties: { about: "A cathedral city" }, source: "plugin:atlas" },
      found: ["Lincoln"],
    });
    const { body } = model.requests.find(({ kind }) => kind === "chat");
    expect(body).toMatchObject({ temperature: 0, reasoning_effort: "low" });
  });

  test("llm_service is None without a model", { timeout: START_MS }, async () => {
    const plain = await startBroker({ files });
    const output = await plain.call("atlas.run", { method: "describe", label: "Lincoln" });
    expect(output).toEqual({ llm_service: null });
  });

  test("it cancels a model task", async () => {
    model.reply({ fault: "hang" });
    expect(await run("give_up")).toMatchObject({ cancelled: true, status: { status: "cancelled" } });
    model.reset();
  });

  test("it finds nodes by meaning", async () => {
    const { id } = await run("create", { node: { label: "kitten" } });
    await run("create", { node: { label: "automobile" } });
    const best = [[id, expect.any(Number)]];
    await expect
      .poll(() => run("find", { query: "cat", vector: embeddingOf("cat") }))
      .toEqual({ vector: best, hybrid: best });
  });

  test("graph_manager takes dicts and objects, and gives models", async () => {
    expect(await run("build")).toMatchObject({
      ely: { label: "Ely", properties: { people: 21 } },
      road: "rail",
      town: { name: "Town", description: "A place", schema: { required: ["people"] }, is_system: false },
      second: ["York"],
      edges: ["rail"],
      listed: true,
      counts: [2, 1],
      deleted: [true, true, false, true],
      gone: [null, null, null],
    });
  });

  test("graph_manager refuses by name what it would not store", async () => {
    const { id } = await run("create", { node: { label: "Bath" } });
    for (const [method, input, named] of [
      ["create", { node: { label: "Bath", colour: "red" } }, "colour"],
      ["create", { node: {} }, "label"],
      ["create", { node: "Bath" }, "a dict or an object"],
      ["update", { id, changes: { source: "operator" } }, "source"],
      ["update", { id, changes: { id: "other" } }, "id"],
    ]) {
      expect(await failureOf(run(method, input))).toMatchObject({
        code: Code.InvalidArgument,
        message: expect.stringContaining(named),
      });
    }
  });

  test("it imports a text, and waits for the operation", async () => {
    expect(await run("read_in", { text: "# Fens\nFlat and wet." })).toEqual({
      operation: "succeeded",
      chunks: 1,
    });
  });
});
