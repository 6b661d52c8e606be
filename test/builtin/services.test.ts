import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { GraphService } from "#gen/graph";
import { StackService } from "#gen/stacks";
import { TestBroker } from "../support/broker.js";
import { DIMENSIONS, startModelServer } from "../support/model-server.js";

const model = await startModelServer();
const broker = new TestBroker({ builtins: true, config: { llm: model.config } });
const call = (tool, input = {}, request = {}) => broker.call(tool, input, request);
const lastChat = () => model.requests.findLast(({ kind }) => kind === "chat").body;

beforeAll(() => broker.start());
beforeEach(async ({ task }) => {
  const id = `s${task.id.replace(/\W/g, "")}`;
  await broker.stub(StackService).createStack({ id });
  await broker.stub(StackService).useStack({ id });
});
afterAll(() => Promise.all([broker.close(), model.close()]));

test("a memory is remembered, found, loaded and forgotten", async () => {
  const { id } = await call("memory.remember", {
    content: "Plums ripen late",
    kind: "belief",
    confidence: 0.6,
    tags: ["fruit"],
  });
  await call("memory.remember", { content: "Pick plums", kind: "episode", outcome: "Done" });
  expect((await call("memory.search", { query: "plums", kinds: ["belief"] })).memories).toMatchObject([
    { id, kind: "belief", content: "Plums ripen late", source: "operator", tags: ["fruit"] },
  ]);
  expect(await call("memory.load")).toMatchObject({
    text: expect.stringContaining("Plums ripen late"),
    missing_parts: [],
  });
  expect(await call("memory.forget", { ids: [id] })).toEqual({ forgotten: 1 });
  await expect(call("memory.remember", { content: "a", outcome: "b" })).rejects.toThrow("no other kind");
  await broker.stub(StackService).detachStack({});
  await expect(call("memory.remember", { content: "a" })).rejects.toThrow("no stack");
});

test("a memory's thread, time and grounds are stored, shown by every search, and filtered by", async () => {
  const plain = await call("memory.remember", { content: "The kitten is grey" });
  const labels = { thread: "pets", derived_from: [plain.id] };
  const dated = await call("memory.remember", { content: "A kitten", occurred_at: "2023-05-08", ...labels });
  expect(Object.keys(dated)).toEqual(["id"]);

  const shown = { id: dated.id, occurred_at: "2023-05-08T00:00:00.000Z", ...labels };
  for (const tool of ["memory.search", "search.query", "ai.vector_search"]) {
    const find = async (filter) => {
      const { memories, hits } = await call(tool, { query: "kitten", ...filter });
      return memories ?? hits;
    };
    await expect.poll(() => find({})).toMatchObject(Array(2).fill({ similarity: expect.any(Number) }));
    expect(await find({ thread: "pets" })).toMatchObject([shown]);
    expect(await find({ occurred_before: "2023-05-08T00:01" })).toMatchObject([shown]);
    expect(await find({ occurred_before: "2023-05-08T02:00:00+02:00" })).toEqual([]);
    const recent = await find({ occurred_since: "2023-05-09" });
    expect(recent).toMatchObject([{ id: plain.id }]);
    for (const key of ["thread", "occurred_at", "derived_from", "count", "suspect", "corrections"])
      expect(recent[0]).not.toHaveProperty(key);
  }
});

test.each(["yesterday", "8 May 2023", "2023-02-30", "2023-13-01", "2023-05-08T25:00", "0000-01-01"])(
  "%s is refused as a time, by its key",
  async (time) => {
    await expect(call("memory.remember", { content: "a", occurred_at: time })).rejects.toThrow(
      "occurred_at must be an ISO 8601 date or time",
    );
    await expect(call("search.query", { query: "a", occurred_since: time })).rejects.toMatchObject({
      violations: [{ path: "/occurred_since" }],
    });
  },
);

test("nodes are made, linked, changed and deleted", async () => {
  const schemaJson = '{"required":["n"]}';
  const template = await broker
    .stub(GraphService)
    .createTemplate({ name: "Counted", type: "node", schemaJson });
  const { templates } = await call("template.list", { type: "node" });
  expect(templates.at(-1)).toMatchObject({ id: template.id, schema: { required: ["n"] }, is_system: false });
  expect(await call("template.list", { type: "node", offset: templates.length - 1, limit: 1 })).toEqual({
    templates: templates.slice(-1),
    truncated: false,
  });
  await expect(call("graph.create_node", { label: "Mill", template_id: template.id })).rejects.toThrow();

  const inputJson = `{"label":"Mill","template_id":"${template.id}","properties":{"n":9007199254740993}}`;
  const { outputJson } = await broker.tools.callTool({ tool: "graph.create_node", inputJson });
  expect(outputJson).toContain('"properties":{"n":9007199254740993}');
  const mill = JSON.parse(outputJson).node;
  const { node: river } = await call("graph.create_node", { label: "River" });
  const { edge } = await call("graph.create_edge", {
    source_node_id: mill.id,
    target_node_id: river.id,
    label: "on",
  });
  expect(await call("graph.neighbours", { id: mill.id })).toEqual({
    nodes: [river],
    edges: [edge],
    truncated: false,
  });
  expect((await call("graph.neighbours", { id: mill.id, direction: "in" })).nodes).toEqual([]);

  const { node } = await call("graph.update_node", { id: mill.id, label: "Old mill" });
  expect(node).toMatchObject({ label: "Old mill", properties: mill.properties, source: "operator" });
  expect(await call("graph.get_node", { id: mill.id })).toEqual({ node, found: true });
  for (const deleted of [true, false])
    expect(await call("graph.delete_node", { id: mill.id })).toEqual({ deleted });
  expect(await call("graph.get_node", { id: mill.id })).toEqual({ node: null, found: false });
});

test("an imported document and a node are found at once", async () => {
  const content = "# Pets\n\nThe kitten sleeps by the stove.";
  const document = await call("document.import", { name: "pets.md", content });
  expect(document).toMatchObject({ format: "markdown", chunk_count: 1 });
  expect(
    await call("document.import", { name: "pets.md", content: btoa(content), encoding: "base64" }),
  ).toEqual(document);
  await expect(call("document.import", { name: "a.txt", content: "#!", encoding: "base64" })).rejects.toThrow(
    "not base64",
  );
  const { node } = await call("graph.create_node", { label: "Stove" });

  const hit = { corpus: "chunks", metadata: { document_id: document.id } };
  expect((await call("search.query", { query: "stove", corpora: ["chunks"] })).hits).toMatchObject([hit]);
  expect((await call("search.query", { query: "feline", mode: "keyword" })).hits).toEqual([]);
  expect((await call("graph.search_nodes", { query: "stove" })).nodes).toEqual([node]);

  const { embedding, dimensions } = await call("ai.generate_embedding", { text: "feline" });
  expect(dimensions).toBe(DIMENSIONS);
  for (const query of ["feline", embedding]) {
    await expect
      .poll(async () => (await call("ai.vector_search", { query, limit: 1 })).hits)
      .toMatchObject([hit]);
  }
});

test("document.import takes a table's options, gives warnings, and reads text as it was given", async () => {
  const table = { name: "a.csv", content: btoa("Titel\nK\xe4se:b\nc:d"), encoding: "base64" };
  expect(await call("document.import", { ...table, charset: "latin1", delimiter: ":" })).toMatchObject({
    warnings: [expect.stringContaining("Took line 2 as the header (Käse, b)")],
  });
  await expect(call("document.import", { ...table, header_row: 1 })).rejects.toThrow("--header-row");
  await call("document.import", { name: "a.html", content: "<meta charset=latin1>Gruyère" });
  const { hits } = await call("search.query", { query: "gruyere", mode: "keyword" });
  expect(hits).toMatchObject([{ content: "Gruyère" }]);
});

test("ai.prompt passes its options and the call's thinking mode to the model", async () => {
  const input = { prompt: "Hello", system_prompt: "Be brief", temperature: 0 };
  expect(await call("ai.prompt", input, { thinkingMode: "low" })).toMatchObject({
    text: "echo: Hello",
    finish_reason: "stop",
    usage: { total_tokens: 5 },
  });
  expect(lastChat()).toMatchObject({
    temperature: 0,
    reasoning_effort: "low",
    messages: [{ content: "Be brief" }, { content: "Hello" }],
  });
});

test("text.summarize asks for three sentences by default", async () => {
  model.reply(" Short.\n");
  expect(await call("text.summarize", { text: "Long" })).toEqual({ summary: "Short.", model: "test-chat" });
  expect(lastChat().messages).toMatchObject([
    { content: expect.stringContaining("3 sentences") },
    { content: "Long" },
  ]);
});

test("ai.extract_json gives the checked object, with its numbers exact", async () => {
  model.reply('{"n":9007199254740993}');
  const inputJson = JSON.stringify({ text: "A number", schema: { type: "object", required: ["n"] } });
  expect((await broker.tools.callTool({ tool: "ai.extract_json", inputJson })).outputJson).toContain(
    '"data":{"n":9007199254740993}',
  );
});

test("ai.extract_json works on a model that takes no temperature and ignores response_format", async () => {
  onTestFinished(() => model.reset());
  model.respond = ({ kind, body }) => {
    if (kind !== "chat") return undefined;
    if ("temperature" in body)
      return { status: 400, body: { error: { message: "Only the default (1) value is supported." } } };
    return body.messages[0].content.includes('"required":["total"]') ? '{"total":3}' : '{"sum":3}';
  };
  const input = { text: "Three", schema: { required: ["total"] } };
  expect((await call("ai.extract_json", input)).data).toEqual({ total: 3 });
  await expect(call("ai.extract_json", { ...input, temperature: 0 })).rejects.toThrow("Only the default");
});

test.each([
  [{ body: { choices: [{ message: { content: null, refusal: "I can't." } }] } }, /refused.*"I can't\."/],
  [{ content: "Half of", finishReason: "content_filter" }, /content filter/],
  [{ content: "", finishReason: "length" }, /cut off/],
  [{ content: "Half of", finishReason: "length" }, /cut off.*"Half of"/],
  [{ content: "<think>Hm</think>\n" }, /was empty/],
])("text.summarize fails on the answer %j", async (reply, message) => {
  model.reply(reply);
  await expect(call("text.summarize", { text: "Long" })).rejects.toThrow(message);
});

describe("a text longer than the model's context", () => {
  const marks = Array.from({ length: 40 }, (_, page) => `mark${page}`);
  const text = marks.map((mark) => `${mark} ${"The tide came in again. ".repeat(60)}`).join("\n\n");
  const configure = async (more) => {
    broker.write({ "config.yaml": stringify({ llm: { ...model.config, ...more } }) });
    await broker.admin.reloadConfig({});
  };
  beforeEach(() => {
    model.contextTokens = 4096;
    // Its summary is the marks in what it has read, which is the end of the text.
    model.respond = ({ kind, body }) => {
      const words = kind === "chat" ? body.messages[1].content.split(/\s+/).slice(-4096) : [];
      return words.filter((word) => word.startsWith("mark")).join(" ") || "Nothing";
    };
    return async () => {
      model.reset();
      await configure({});
    };
  });

  test("is reported, and with llm.context_tokens is summarized whole", async () => {
    await expect(call("text.summarize", { text })).rejects.toThrow(/read only 4096 .*llm\.context_tokens/);
    await configure({ context_tokens: 4096 });
    expect((await call("text.summarize", { text })).summary).toBe(marks.join(" "));
    await expect(call("ai.prompt", { prompt: text })).rejects.toThrow("llm.context_tokens is 4096");
  });

  test("costs a bounded number of requests", async () => {
    await configure({ context_tokens: 256 });
    await expect(call("text.summarize", { text: text.repeat(10) })).rejects.toThrow("more than 256 parts");
    model.respond = undefined;
    await expect(call("text.summarize", { text: text.slice(0, 2000) })).rejects.toThrow("no shorter");
  });
});
