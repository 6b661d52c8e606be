import { expect, test } from "vitest";
import { OperationService } from "#gen/operations";
import { ServiceKind } from "#gen/tools";
import { Code } from "#sdk/errors";
import { deferred } from "../../broker/base/waiting.js";
import { rawPlugin } from "../support/raw-plugins.js";
import { ask, sharedModels } from "./setup.js";

const SCRIPT = `
  const llm = plugin.channel.stub((await import("#gen/llm")).LlmService);
  plugin.tools.chat = (chat, { context: { callId } }) => llm.chat(chat, { callId });
  plugin.tools.queue = async (chat, { context: { callId } }) =>
    llm.waitChat(await llm.queueChat({ chat }, { callId }), { callId });
  plugin.tools.refusal = ({ rpc }) => llm[rpc]({}).catch(({ reason }) => ({ reason }));`;

const models = sharedModels(
  { concurrency: 1, api_key: { env: "MODEL_KEY" } },
  {
    env: { MODEL_KEY: "sk-never-shown" },
    files: {
      ...rawPlugin("asker", SCRIPT, { permissions: ["llm"] }),
      ...rawPlugin("barred", SCRIPT, { permissions: [] }),
    },
  },
);
const operations = () => models.broker.stub(OperationService);

test("a queued chat is an operation, whose answer can be had again", async () => {
  const id = await models.llm.queueChat({ chat: ask("hi", { temperature: 0 }), operationName: "greet" });
  const answer = await models.llm.waitChat(id);
  expect(answer).toMatchObject({ content: "echo: hi", finishReason: "stop", usage: { totalTokens: 3 } });
  expect(await models.llm.waitChat(id)).toEqual(answer);
  expect(models.server.requests).toMatchObject([{ body: { temperature: 0 } }]);
  expect((await operations().listOperations({ kind: "chat" })).operations).toMatchObject([
    { id: id.operationId, name: "greet", state: "succeeded" },
  ]);
});

test("a bad chat is refused at once, and a failed one fails its wait alike", async () => {
  await expect(models.llm.queueChat({})).rejects.toThrow("/messages must not be empty");
  models.server.reply({ status: 400 });
  const id = await models.llm.queueChat({ chat: ask("x") });
  await expect(models.llm.waitChat(id)).rejects.toMatchObject({ reason: "MODEL_REQUEST_REFUSED" });
});

test("a higher priority goes first, and giving up a wait cancels nothing", async () => {
  const gate = deferred();
  models.server.reply({ after: gate.promise });
  const first = await models.llm.queueChat({ chat: ask("first") });
  await models.server.received(1);
  const low = await models.llm.queueChat({ chat: ask("low") });
  await models.llm.queueChat({ chat: ask("high"), priority: 5 });
  await expect(models.llm.waitChat(first, { timeoutMs: 50 })).rejects.toMatchObject({
    code: Code.DeadlineExceeded,
  });
  gate.resolve(undefined);
  await Promise.all([models.llm.waitChat(first), models.llm.waitChat(low)]);
  expect(models.server.requests.map(({ body }) => body.messages[0].content)).toEqual([
    "first",
    "high",
    "low",
  ]);
});

test("cancelling the operation closes its request", async () => {
  models.server.reply({ fault: "hang" });
  const id = await models.llm.queueChat({ chat: ask("x") });
  const { closed } = await models.server.received(1);
  await operations().cancelOperation({ id: id.operationId });
  await closed;
  await expect(models.llm.waitChat(id)).rejects.toMatchObject({ code: Code.Cancelled });
});

test("only one's own chats can be waited for", async () => {
  const id = await models.as("owner").queueChat({ chat: ask("x") });
  await expect(models.as("other").waitChat(id)).rejects.toMatchObject({ code: Code.NotFound });
  await models.llm.waitChat(id);
  const queued = await operations().queueOperation({ tool: "asker.echo" });
  await expect(models.llm.waitChat({ operationId: queued.id })).rejects.toThrow("is not a chat");
});

test.each(["chat", "queue"])("a plugin with only llm can %s, in its call's thinking mode", async (tool) => {
  const answer = await models.broker.call(`asker.${tool}`, ask("hi"), { thinkingMode: "low" });
  await models.broker.call(`asker.${tool}`, ask("hi", { thinkingMode: "" }), { thinkingMode: "low" });
  expect(answer.content).toBe("echo: hi");
  expect(models.server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["low", undefined]);
  expect((await models.broker.admin.getStatus({})).models.usage).toContainEqual(
    expect.objectContaining({ principal: "plugin:asker", model: "test-chat" }),
  );
});

test.each(["chat", "queueChat", "waitChat", "embed"])("%s needs the permission", async (rpc) => {
  expect(await models.broker.call("barred.refusal", { rpc })).toEqual({ reason: "PERMISSION_MISSING" });
});

test("a plugin is offered the service, and never the key", async () => {
  const info = await models.broker.call("asker.info");
  expect(info.context.services).toContain(ServiceKind.LLM);
  expect(JSON.stringify(info)).not.toContain("sk-never-shown");
});

test.each(["SIGKILL", "SIGTERM"])(
  "a chat that %s interrupts is asked again at the next start",
  async (signal) => {
    models.server.reply({ fault: "hang" });
    const id = await models.llm.queueChat({ chat: ask("again") });
    await models.server.received(1);
    await models.broker.stop(signal);
    await models.broker.start();
    expect((await models.llm.waitChat(id)).content).toBe("echo: again");
  },
);
