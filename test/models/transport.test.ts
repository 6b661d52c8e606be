import { expect, onTestFinished, test } from "vitest";
import { resolveLimits } from "../../broker/base/config/limits.js";
import { resolveLlm } from "../../broker/base/config/llm.js";
import { deferred } from "../../broker/base/waiting.js";
import { runUnbounded } from "../../broker/base/workers/task.js";
import { Transport } from "../../broker/models/transport.js";
import { startModelServer } from "../support/model-server.js";
import { ask } from "./setup.js";

test("waiting requests go by priority, a cancelled one is never sent, and another server is not held up", async () => {
  const [server, other] = [await startModelServer(), await startModelServer()];
  const settings = resolveLlm({ ...server.config, embedding_base_url: other.url, concurrency: 1 }, String);
  const transport = new Transport({ settings, limits: resolveLimits() });
  onTestFinished(() => Promise.all([transport.close(), server.close(), other.close()]));
  const request = (
    text,
    { endpoint = settings.chat, priority = 0, signal = new AbortController().signal } = {},
  ) =>
    transport.request(endpoint, (client, options) => client.chat.completions.create(ask(text), options), {
      priority,
      signal,
      run: runUnbounded,
    });
  const gate = deferred();
  server.reply({ after: gate.promise });
  const cancel = new AbortController();

  const all = [request("running"), request("background"), request("urgent", { priority: 1 })];
  const cancelled = request("cancelled", { signal: cancel.signal });
  cancel.abort(new Error("no longer needed"));
  await expect(cancelled).rejects.toThrow("no longer needed");
  await request("elsewhere", { endpoint: settings.embedding });
  gate.resolve(undefined);
  await Promise.all(all);

  expect(server.requests.map(({ body }) => body.messages[0].content)).toEqual([
    "running",
    "urgent",
    "background",
  ]);
});
