import { expect, onTestFinished, test } from "vitest";
import { LlmService } from "#gen/llm";
import { Code } from "#sdk/errors";
import { Config } from "../../broker/base/config/config.js";
import { prepareBroker, startBroker } from "../support/broker.js";
import { startModelServer } from "../support/model-server.js";
import { ask } from "./setup.js";

async function serverForTest() {
  const server = await startModelServer();
  onTestFinished(() => server.close());
  return server;
}

test("with no model, each request names the key to set", async () => {
  const llm = (await startBroker()).stub(LlmService);
  const naming = (key) => ({ code: Code.FailedPrecondition, message: expect.stringContaining(key) });
  await expect(llm.chat(ask("x"))).rejects.toMatchObject(naming("llm.chat_model"));
  await expect(llm.queueChat({ chat: ask("x") })).rejects.toMatchObject(naming("llm.chat_model"));
  await expect(llm.embed({ texts: ["x"] })).rejects.toMatchObject(naming("llm.embedding_model"));
});

test.each([
  [{ chat_model: "m" }, "base_url"],
  [{ base_url: "localhost:11434" }, "must be an http or https URL"],
  [{ base_url: "http://me:sk-secret@127.0.0.1/v1" }, "must have no user"],
  [{ base_url: "http://127.0.0.1/v1", api_key: "sk-secret" }, "{ env: VARIABLE }"],
  [{ base_url: "http://127.0.0.1/v1", chat_modle: "m" }, 'did you mean "chat_model"'],
])("the section %j is refused, and no secret is quoted", (llm, message) => {
  const load = () => Config.load(prepareBroker({ config: { llm } }).home);
  expect(load).toThrow(message);
  expect(load).not.toThrow("sk-secret");
});

test("only the config decides what is sent where", async () => {
  const [chat, embedding, ambient] = [await serverForTest(), await serverForTest(), await serverForTest()];
  const broker = await startBroker({
    config: {
      llm: {
        ...chat.config,
        api_key: { file: "key" },
        embedding_base_url: `${embedding.url}/`,
        max_tokens_field: "max_completion_tokens",
      },
    },
    env: {
      OPENAI_BASE_URL: ambient.url,
      OPENAI_API_KEY: "ambient",
      OPENAI_ORG_ID: "ambient",
      OPENAI_PROJECT_ID: "ambient",
      OPENAI_CUSTOM_HEADERS: "X-Extra: ambient",
    },
  });
  const llm = broker.stub(LlmService);
  await expect(llm.chat(ask("x"))).rejects.toThrow("llm.api_key: cannot read");
  broker.write({ key: "first\nsecond" });
  await expect(llm.chat(ask("x"))).rejects.toThrow(
    /^llm.api_key: the key must be one word of ASCII characters$/,
  );
  broker.write({ key: "\uFEFFsk-file \r\n\r\n" });
  await llm.chat(ask("x", { maxTokens: 5 }));
  await llm.embed({ texts: ["x"] });

  expect(chat.requests).toMatchObject([{ headers: { authorization: "Bearer sk-file" } }]);
  expect(chat.requests[0].body).toEqual({ model: "test-chat", ...ask("x"), max_completion_tokens: 5 });
  expect(embedding.requests[0].headers.authorization).toBeUndefined();
  expect(ambient.requests).toEqual([]);
  expect(JSON.stringify([chat.requests, embedding.requests])).not.toContain("ambient");
});

test("a server that is down is named, and the other one works with its own key", async () => {
  const [chat, embedding] = [await startModelServer(), await serverForTest()];
  const section = {
    ...chat.config,
    embedding_base_url: embedding.url,
    embedding_api_key: { env: "KEY" },
    retries: 0,
  };
  const llm = (await startBroker({ config: { llm: section }, env: { KEY: "own" } })).stub(LlmService);
  await chat.close();
  await expect(llm.chat(ask("x"))).rejects.toMatchObject({
    code: Code.Unavailable,
    message: expect.stringContaining(`${new URL(chat.url).origin} cannot be reached: connect ECONNREFUSED`),
  });
  await llm.embed({ texts: ["x"] });
  expect(embedding.requests[0].headers.authorization).toBe("Bearer own");
});
