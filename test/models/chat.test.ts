import { describe, expect, test } from "vitest";
import { Code } from "#sdk/errors";
import { embeddingOf } from "../support/model-server.js";
import { ask, sharedModels } from "./setup.js";

const models = sharedModels({ embedding_batch_size: 2 });
const schemaJson = '{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}';

describe("a chat", () => {
  test("gives the content, model, finish reason and usage, and sends nothing that was not asked for", async () => {
    expect(await models.llm.chat(ask("two words"))).toMatchObject({
      content: "echo: two words",
      model: "test-chat",
      finishReason: "stop",
      usage: { promptTokens: 2, completionTokens: 3, totalTokens: 5 },
    });
    expect(models.server.requests[0].body).toEqual({ model: "test-chat", ...ask("two words") });
    expect(models.server.requests[0].headers.authorization).toBeUndefined();
  });

  test("sends a temperature of 0, the limit on tokens and the reasoning effort", async () => {
    await models.llm.chat(ask("hi", { temperature: 0, maxTokens: 7, thinkingMode: "high" }));
    expect(models.server.requests[0].body).toMatchObject({
      temperature: 0,
      max_tokens: 7,
      reasoning_effort: "high",
    });
  });

  test.each([
    [{ message: { content: null }, finish_reason: "length" }, "", "length"],
    [{ message: { content: null, refusal: "No." }, finish_reason: "stop" }, "No.", "refusal"],
  ])("that ended without an answer says why: %j", async (choice, content, finishReason) => {
    models.server.reply({ body: { choices: [choice] } });
    expect(await models.llm.chat(ask("hi"))).toMatchObject({ content, finishReason, model: "test-chat" });
  });

  test.each([
    [{ messages: [] }, "/messages must not be empty"],
    [{ messages: [{ role: "robot", content: "x" }] }, "/messages/0/role must be one of"],
    [ask("x", { temperature: Number.NaN }), "/temperature must be from 0 to 2"],
    [ask("x", { maxTokens: 0 }), "/max_tokens must be from 1"],
    [ask("x", { schemaJson: "{" }), "invalid schema"],
    [ask("x", { schemaJson: '{"type":"array"}' }), "must describe an object"],
  ])("is refused before it is sent: %j", async (request, message) => {
    await expect(models.llm.chat(request)).rejects.toMatchObject({
      code: Code.InvalidArgument,
      message: expect.stringContaining(message),
    });
    expect(models.server.requests).toEqual([]);
  });
});

describe("with a schema", () => {
  const json = '{"id": 12345678901234567890}';

  test.each([
    json,
    `${json}\nI hope that {this} helps.`,
    `\`\`\`json\r\n${json}\r\n\`\`\`\n`,
    `<think>{}</think>\nHere:\n\`\`\`json\n${json}\n\`\`\`\nDone.`,
  ])("the content is exact JSON: %j", async (reply) => {
    models.server.reply(reply);
    expect((await models.llm.chat(ask("x", { schemaJson }))).content).toBe(json);
    expect(models.server.requests[0].body.response_format.json_schema.schema).toEqual(JSON.parse(schemaJson));
  });

  test.each([
    ['{"id":"one"}', "/id: must be integer"],
    ["Sure! Here it is", "Sure! Here it is"],
    ["[1]", "object"],
    [{ body: { choices: [{ message: { content: null, refusal: "No." } }] } }, "the model refused"],
    [{ content: "", finishReason: "content_filter" }, "content filter"],
    [{ content: '{"id":', finishReason: "length" }, "Raise max_tokens"],
  ])("the answer %j fails", async (reply, message) => {
    models.server.reply(reply);
    await expect(models.llm.chat(ask("x", { schemaJson }))).rejects.toMatchObject({
      reason: "MODEL_OUTPUT_INVALID",
      message: expect.stringContaining(message),
    });
  });
});

test("the schema is in the prompt too, and no message is added for it", async () => {
  models.server.reply('{"id":1}');
  await models.llm.chat(ask("x", { schemaJson }));
  expect(models.server.requests[0].body.messages).toEqual([
    { role: "user", content: expect.stringContaining(schemaJson) },
  ]);
});

test("a server that cuts the last message fails the chat, and one that drops earlier turns is logged", async () => {
  const long = "word ".repeat(9000);
  models.server.contextTokens = 4096;
  await expect(models.llm.chat(ask(long))).rejects.toMatchObject({
    reason: "MODEL_CONTEXT_EXCEEDED",
    message: expect.stringMatching(/read only 4096 tokens .* at least 9000.*llm\.context_tokens/),
  });
  const messages = [...ask(long).messages, { role: "assistant", content: "Yes" }, ...ask("And?").messages];
  expect((await models.llm.chat({ messages })).content).toBe("echo: And?");
  await expect.poll(() => JSON.stringify(models.broker.log)).toContain("model_dropped_earlier_messages");
});

describe("embeddings", () => {
  test("are asked for in batches, and come in the order of the texts", async () => {
    const texts = ["cat", "big dog", "sea"];
    const { embeddings, model, usage } = await models.llm.embed({ texts });
    expect(embeddings.map(({ values }) => values)).toEqual(
      texts.map((text) => embeddingOf(text).map(Math.fround)),
    );
    expect([model, usage.totalTokens]).toEqual(["test-embedding", 4]);
    expect(models.server.requests.map(({ body }) => body.input)).toEqual([["cat", "big dog"], ["sea"]]);
  });

  test("are put in order by their index", async () => {
    models.server.replyToEmbeddings({
      body: { data: [1, 0].map((index) => ({ index, embedding: [index] })) },
    });
    expect((await models.llm.embed({ texts: ["a", "b"] })).embeddings).toMatchObject([
      { values: [0] },
      { values: [1] },
    ]);
  });

  test.each([
    [undefined, "no list of embeddings"],
    [[{ embedding: [1] }], "1 embeddings for 2 texts"],
    [[{ embedding: [1] }, { embedding: ["1"] }], "at index 1"],
    [[{ embedding: [1] }, { embedding: [1e300] }], "at index 1"],
    [[{ embedding: [1] }, { index: 0, embedding: [1] }], "at index 1"],
    [[{ embedding: [1] }, { embedding: [1, 2] }], "different lengths"],
  ])("of the wrong shape fail: %j", async (data, message) => {
    models.server.replyToEmbeddings({ body: { data } });
    await expect(models.llm.embed({ texts: ["a", "b"] })).rejects.toMatchObject({
      reason: "MODEL_BAD_RESPONSE",
      message: expect.stringContaining(message),
    });
  });

  test("of nothing, an empty text or too many texts send nothing", async () => {
    expect((await models.llm.embed({ texts: [] })).embeddings).toEqual([]);
    await expect(models.llm.embed({ texts: ["a", ""] })).rejects.toThrow("/texts/1 must not be empty");
    await expect(models.llm.embed({ texts: new Array(2049).fill("a") })).rejects.toThrow("the limit is 2048");
    expect(models.server.requests).toEqual([]);
  });
});

test("tokens are counted by caller, also for a useless answer, and outlive the daemon", async () => {
  const [first, second] = [models.as("first"), models.as("second")];
  await Promise.all([first.chat(ask("a b")), first.chat(ask("c")), second.embed({ texts: ["d e f"] })]);
  await expect(first.chat(ask("g", { schemaJson }))).rejects.toThrow("does not fit");
  await models.broker.stop();
  await models.broker.start();
  const { stdout } = await models.broker.cli(["status"]);
  expect(stdout).toContain("test-chat for chat, test-embedding for embeddings");
  expect(stdout).toMatch(/client:first +test-chat +3 +19 +22 +41\n/);
  expect(stdout).toMatch(/client:second +test-embedding +1 +3 +0 +3\n/);
});
