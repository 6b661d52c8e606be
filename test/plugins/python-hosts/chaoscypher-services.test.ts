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
    broker = new TestBroker({
      files,
      config: { llm: model.config, settings: { llm: { ai_temperature: 0 }, chunking: null } },
    });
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

  test("the model services are None without a model", { timeout: START_MS }, async () => {
    const plain = await startBroker({ files });
    const output = await plain.call("atlas.run", { method: "describe", label: "Lincoln" });
    expect(output).toEqual({ llm_service: null });
    expect(await plain.call("atlas.run", { method: "members" })).toEqual({
      absent: [
        "llm_service",
        "embedding_provider",
        "structured_extractor",
        "settings",
        "thinking_mode",
        "discovery_service",
      ],
      settings: null,
    });
  });

  test("with a model its settings have defaults, and the operator's win one by one", async () => {
    expect(await run("members")).toEqual({
      absent: ["thinking_mode", "discovery_service"],
      settings: {
        llm: {
          ai_temperature: 0,
          ai_max_tokens: 2048,
          extraction_temperature: 0.1,
          extraction_max_tokens: 4096,
        },
        chunking: { small_chunk_overlap: 150 },
      },
    });
  });

  test("it embeds a text", async () => {
    expect(await run("embed", { text: "cat" })).toEqual({
      embedding: embeddingOf("cat").map((part) => expect.closeTo(part, 5)),
      provider: "test-embedding",
    });
  });

  test("it extracts an object, and asks again while the answer does not fit", async () => {
    const request = { text: "Ely has 20 people", json_schema: { type: "object", required: ["people"] } };
    const chats = () => model.requests.filter(({ kind }) => kind === "chat").map(({ body }) => body);
    model.reset();
    model.reply("{}", '{"people":20}');
    const options = {
      system_prompt: "Be exact",
      user_instructions: "Count",
      temperature: 0,
      enable_quality_check: true,
    };
    expect(await run("extract", { ...request, ...options })).toEqual({
      people: 20,
      _metadata: { success: true, attempts: 2 },
    });
    expect(chats()).toMatchObject([
      {
        temperature: 0,
        max_tokens: 4096,
        messages: [
          { content: expect.stringContaining("Be exact") },
          { content: "Count\n\nEly has 20 people" },
        ],
      },
      { messages: [{}, { content: expect.stringContaining('"people" is missing') }] },
    ]);

    model.reply("no JSON");
    expect(await run("extract", { ...request, max_retries: 0 })).toEqual({
      _metadata: { success: false, attempts: 1, error: expect.stringContaining("does not fit the schema") },
    });
    model.reply({ status: 400 });
    expect((await failureOf(run("extract", request))).message).toContain("Scripted failure 400");
    expect((await failureOf(run("extract", { ...request, max_retries: 11 }))).code).toBe(
      Code.InvalidArgument,
    );
  });

  test.each([
    ["import_internals", Code.Internal, "No provider"],
    ["use_internals", Code.Unknown, "no attribute 'session'"],
  ])("it is told that internals are not covered: %s", async (method, code, cause) => {
    expect(await failureOf(run(method))).toMatchObject({
      code,
      message: expect.stringMatching(
        `${cause}\\nA plugin that reaches into Chaos Cypher's internals is not covered`,
      ),
    });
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
