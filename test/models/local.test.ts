import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { LlmService } from "#gen/llm";
import { SearchService } from "#gen/search";
import { DEFAULT_MODEL, localModel } from "../../broker/base/config/local-models.js";
import { prepareBroker, SHARED_CACHE, startBroker, writeFiles } from "../support/broker.js";
import { note } from "../support/memory.js";
import { needs } from "../support/toolchains.js";

test.each([
  ["gone/model", "it has no such model"],
  ["torch/only", "it has no ONNX weights"],
  ["busy/hub", "it answered HTTP 503 for tokenizer.json"],
  ["cut/off", "Cannot fetch cut/off"],
])("%s cannot be fetched, and leaves nothing behind", async (name, cause) => {
  const hub = createServer(({ url }, response) => {
    if (url.startsWith("/cut"))
      return response.writeHead(200, { "content-length": 9 }).write("{", () => response.destroy());
    response
      .writeHead(url.startsWith("/busy") ? 503 : /^\/torch.*tokenizer\.json$/.test(url) ? 200 : 404)
      .end("{}");
  });
  await once(hub.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void hub.close());
  const broker = prepareBroker({
    env: { TENON_CACHE: "", HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}`, no_proxy: "*" },
  });
  const { code, stderr } = await broker.cli(["model", "add", name]);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining(cause)]);
  expect(readdirSync(join(broker.home.root, "cache/models", name.split("/")[0]))).toEqual([]);
  expect(existsSync(broker.home.configFile)).toBe(false);
});

test("a model that is not on this machine is named, and search goes on by keywords", async () => {
  const broker = await startBroker({ config: { llm: { local_embedding_model: "absent/model" } } });
  await broker.memory.writeMemories({ records: [note("a heron")] });
  await expect(broker.stub(LlmService).embed({ texts: ["a"] })).rejects.toThrow(
    '"tenon model add absent/model"',
  );
  expect(await broker.stub(SearchService).search({ query: "heron" })).toMatchObject({
    mode: "keyword",
    hits: [{ content: "a heron" }],
  });
  expect((await broker.cli(["model", "add", "."])).stderr).toContain("is not a model's folder");
});

describe("the default model", { ...needs("npm"), timeout: 600_000 }, () => {
  test("finds a paraphrase in a running home, and nothing unrelated", async () => {
    const llm = { base_url: "http://127.0.0.1:1/v1", chat_model: "kept", embedding_query_prefix: "stale: " };
    const broker = await startBroker({ ownProcess: true, config: { llm } });
    const added = await broker.cli(["model", "add"]);
    expect(added.stdout, added.stderr).toContain(`${DEFAULT_MODEL} (384 dimensions) is the embedding model`);
    const texts = ["25 days of paid leave", "Allergic to peanuts", `Long ${"words ".repeat(5000)}`];
    await broker.memory.writeMemories({ records: texts.map((text) => note(text)) });
    await expect
      .poll(async () => (await broker.admin.getStatus({})).embedding)
      .toMatchObject({ embedded: 3 });
    const search = async (query) =>
      (await broker.stub(SearchService).search({ query, mode: "vector" })).hits.map(({ content }) => content);
    expect(await search("how much vacation")).toEqual([texts[0]]);
    expect(await search("what is the capital of Mongolia")).toEqual([]);
    expect((await broker.admin.getStatus({})).models).toMatchObject({ chatModel: "kept" });

    // It works offline from now on, and from a folder too. One that does not work changes nothing.
    const offline = { env: { HF_ENDPOINT: "http://127.0.0.1:1" } };
    const { dir } = localModel(DEFAULT_MODEL, SHARED_CACHE);
    expect(await broker.cli(["model", "add", DEFAULT_MODEL], offline)).toMatchObject({ code: 0 });
    expect((await broker.cli(["model", "add", dir], offline)).stdout).toContain(
      `in place of ${DEFAULT_MODEL}`,
    );
    writeFiles(broker.dir, { "broken/model.onnx": "no model", "broken/tokenizer.json": "{}" });
    expect((await broker.cli(["model", "add", "broken"])).stderr).toContain("broken failed");
    await expect
      .poll(async () => (await broker.admin.getStatus({})).embedding)
      .toMatchObject({ model: dir, embedded: 3 });
    expect((await search("how much vacation"))[0]).toBe(texts[0]);
  });
});
