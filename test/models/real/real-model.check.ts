import { afterAll, beforeAll, expect, test } from "vitest";
import { LlmService } from "#gen/llm";
import type { Stub } from "#sdk/wire/channel";
import { TestBroker } from "../../support/broker.js";
import { type LlamaServer, startLlamaServer } from "./llama-server.js";

const KEY = "key-of-the-chat-server";
const QUESTION = [{ role: "user", content: "What is the capital of France?" }];

let chat: LlamaServer;
let embedding: LlamaServer;
let broker: TestBroker;
let llm: Stub<typeof LlmService>;

beforeAll(async () => {
  chat = await startLlamaServer("chat.gguf", ["--ctx-size", "2048", "--api-key", KEY, "--temp", "0"]);
  embedding = await startLlamaServer("embedding.gguf", ["--embeddings"]);
  broker = new TestBroker({
    builtins: true,
    env: { MODEL_KEY: KEY },
    config: {
      llm: {
        base_url: chat.url,
        api_key: { env: "MODEL_KEY" },
        chat_model: "SmolLM2-135M-Instruct",
        embedding_base_url: embedding.url,
        embedding_model: "all-MiniLM-L6-v2",
        timeout: "5m",
      },
    },
  });
  llm = (await broker.start()).stub(LlmService);
});

afterAll(() => Promise.all([broker?.close(), chat?.stop(), embedding?.stop()]));

test("chat", async ({ annotate }) => {
  const answer = await llm.chat({ messages: QUESTION, temperature: 0, maxTokens: 12 });
  await annotate(answer.content);
  expect(answer.content).toContain("Paris");
  expect(answer.usage.completionTokens).toBeGreaterThan(0);
});

test("a queued chat stops at max_tokens", async () => {
  const { operationId } = await llm.queueChat({ chat: { messages: QUESTION, temperature: 0, maxTokens: 2 } });
  expect(await llm.waitChat({ operationId })).toMatchObject({
    finishReason: "length",
    usage: { completionTokens: 2 },
  });
});

test("JSON that fits a schema", async ({ annotate }) => {
  const schemaJson = JSON.stringify({
    type: "object",
    properties: { capital: { type: "string", maxLength: 20 } },
    required: ["capital"],
    additionalProperties: false,
  });
  const { content } = await llm.chat({ messages: QUESTION, temperature: 0, maxTokens: 60, schemaJson });
  await annotate(content);
  expect(JSON.parse(content)).toEqual({ capital: expect.any(String) });
});

test("a prompt too long for the model is refused in the server's words", async () => {
  await expect(
    llm.chat({ messages: [{ role: "user", content: "word ".repeat(5000) }] }),
  ).rejects.toMatchObject({
    reason: "MODEL_REQUEST_REFUSED",
    message: expect.stringContaining("context"),
  });
});

test("embeddings put texts of like meaning together", async ({ annotate }) => {
  const { embeddings } = await llm.embed({
    texts: ["A kitten sleeps on the sofa", "The cat naps on a couch", "Interest rates rose in March"],
  });
  const [kitten, cat, rates] = embeddings.map(({ values }) => values);
  const cosine = (other) => kitten.reduce((sum, part, index) => sum + part * other[index], 0);
  await annotate(`alike ${cosine(cat).toFixed(2)}, unlike ${cosine(rates).toFixed(2)}`);
  expect(kitten).toHaveLength(384);
  expect(cosine(cat)).toBeGreaterThan(cosine(rates) + 0.3);
});

test("text.summarize", async ({ annotate }) => {
  const text =
    "The lighthouse on the north cape was built in 1874. For a century, keepers lived beside it and lit its lamp " +
    "each night. The lighthouse was automated in 1979, and the keepers left. It is now a museum, open in summer.";
  const { summary, model } = await broker.call("text.summarize", { text, max_sentences: 1 });
  await annotate(summary);
  expect(summary).toMatch(/lighthouse/i);
  expect(model).not.toBe("");
});
