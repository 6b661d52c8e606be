import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { GraphService } from "#gen/graph";
import { StackService } from "#gen/stacks";
import { deferred } from "../../../broker/base/waiting.js";
import { startBroker } from "../../support/broker.js";
import { openTestStore } from "../../support/memory.js";
import { embeddingOf, startModelServer } from "../../support/model-server.js";
import { driving } from "./support.js";

const BEST = { mode: "vector", limit: 1 };

async function start(options = {}) {
  const model = await startModelServer();
  onTestFinished(() => model.close());
  const llm = { ...model.config, retries: 0 };
  const broker = await startBroker({ ...options, config: { llm } });
  const restart = async (config, signal?) => {
    await broker.stop(signal);
    broker.write({ "config.yaml": stringify(config) });
    model.reset();
    await broker.start();
  };
  const sent = () => model.requests.flatMap(({ body }) => body.input);
  return { model, llm, broker, restart, sent, ...driving(broker) };
}

test("a server that hangs holds up no write or search, and a crash loses no work", async () => {
  const { model, llm, restart, sent, notes, settled, recall, search, find, status } = await start({
    ownProcess: true,
  });
  await notes(...Array.from({ length: 130 }, (_, index) => `filler ${index}`));
  await settled();
  expect(model.requests.map(({ body }) => body.input.length)).toEqual([64, 64, 2]);

  model.respond = () => ({ fault: "hang" });
  await notes("my cat");
  await model.received(4);
  expect(await recall("cat")).toEqual(["my cat"]);
  await model.received(5);
  expect((await search("cat")).mode).toBe("keyword");
  expect(model.requests).toHaveLength(5);
  expect(await status()).toMatchObject({ embedded: 130, waiting: 1, dimensions: 64 });

  await restart({ llm }, "SIGKILL");
  await settled();
  expect(sent()).toEqual(["my cat"]);
  expect(await find("kitten", BEST)).toEqual(["my cat"]);
});

test("a search goes on without a model that is loading, and lets the load finish", async () => {
  const { model, notes, settled, search } = await start();
  await notes("my cat");
  await settled();
  // Ollama gives up a load when the client that began it leaves.
  const loaded = deferred<void>();
  model.respond = () => ({ after: loaded.promise });
  expect(await search("cat")).toMatchObject({ mode: "keyword", hits: [{ content: "my cat" }] });
  const request = await model.received(2);
  // This round trip gives the server time to notice a connection that the first search has closed.
  expect((await search("cat")).mode).toBe("keyword");
  loaded.resolve();
  expect(await request.closed).toEqual({ wasAnswered: true });
  await expect.poll(() => search("kitten")).toMatchObject({ mode: "hybrid", hits: [{ content: "my cat" }] });
});

test("prefixes go before queries and documents, and a new one for documents embeds them again", async () => {
  const { model, llm, broker, sent, notes, settled, find, status } = await start();
  const reload = async (more) => {
    broker.write({ "config.yaml": stringify({ llm: { ...llm, ...more } }) });
    model.reset();
    await broker.admin.reloadConfig({});
    await settled();
    expect(await find("kitten", BEST)).toEqual(["my cat"]);
  };
  await notes("my cat");
  await settled();
  await reload({ embedding_query_prefix: "search_query: " });
  expect(sent()).toEqual(["search_query: kitten"]);
  await reload({ embedding_query_prefix: "search_query: ", embedding_document_prefix: "search_document: " });
  expect(sent()).toEqual(["search_document: my cat", "search_query: kitten"]);
  expect(await status()).toMatchObject({ model: "test-embedding", embedded: 1 });
});

test("an outage skips nothing, and one bad text stops nothing", async () => {
  const { model, llm, restart, notes, until, find } = await start();
  model.respond = () => ({ status: 400 });
  await notes("my cat");
  await until({ waiting: 1, error: expect.stringContaining("HTTP 400") });
  await expect(find("cat", BEST)).rejects.toThrow("HTTP 400");
  model.reset();
  await until({ embedded: 1, error: "" });

  // The server comes back between the failure and the probe.
  model.replyToEmbeddings({ status: 503 });
  await notes("cash");
  await until({ embedded: 2 });

  model.respond = ({ body: { input } }) => {
    if (input.includes("poison")) return { status: 400 };
    if (input.includes("crash")) return { fault: "drop" };
    return input.some((text) => text.length > 600) ? { status: 500 } : {};
  };
  const long = "ocean ".repeat(2000).trim();
  await notes("poison", long, "crash", "a dog");
  await until({ embedded: 4, skipped: 2, waiting: 0 });
  expect(await find("sea", BEST)).toEqual([long]);
  expect(await find("poison", { limit: 1, mode: "keyword" })).toEqual(["poison"]);

  await restart({ llm });
  await until({ embedded: 6, skipped: 0 });
});

test("batches shrink until they pass a rate limit", async () => {
  const { model, notes, until } = await start();
  model.respond = ({ body }) => (body.input.length > 32 ? { status: 429 } : {});
  await notes(...Array.from({ length: 40 }, (_, index) => `note ${index}`));
  await until({ embedded: 40 });
});

test("vectors follow changes that are made while the model works", async () => {
  const { model, broker, node, notes, until, search } = await start();
  const gate = deferred();
  model.respond = () => ({ after: gate.promise });
  const { id } = await node("cat");
  const ids = await notes("cash");
  await model.received(1);
  await broker.stub(GraphService).updateNode({ id, label: "dog" });
  await broker.memory.forgetMemories({ ids });
  gate.resolve(undefined);
  await until({ embedded: 1, waiting: 0, skipped: 0 });
  expect((await search("puppy", BEST)).hits[0].similarity).toBeCloseTo(1);

  await broker.stub(GraphService).updateNode({ id, label: "ocean" });
  await until({ waiting: 0 });
  expect((await search("sea", BEST)).hits[0].similarity).toBeCloseTo(1);
});

test("another model, or other dimensions, embeds all again and mixes nothing", async () => {
  const { model, llm, restart, sent, notes, settled, until, find } = await start();
  await notes("my cat", "a dog");
  await settled();

  const gate = deferred();
  const other = await startModelServer();
  onTestFinished(() => other.close());
  other.respond = ({ body }) => (body.input.includes("my cat") ? { after: gate.promise } : {});
  await restart({ llm: { ...llm, base_url: other.url, embedding_model: "other" } });
  await until({ model: "other", embedded: 0, waiting: 2 });
  expect(await find("kitten", BEST)).toEqual([]);
  gate.resolve(undefined);
  await settled();
  expect(await find("kitten", BEST)).toEqual(["my cat"]);

  await restart({ llm: { ...llm, embedding_model: "other" } });
  model.respond = ({ body }) => ({
    body: { data: body.input.map((text, index) => ({ index, embedding: embeddingOf(text, 32) })) },
  });
  await find("kitten", BEST);
  await until({ dimensions: 32, embedded: 2 });
  expect(sent()).toEqual(["kitten", "my cat", "a dog"]);
  expect(await find("kitten", BEST)).toEqual(["my cat"]);
});

test("an imported archive is embedded, and with no model its vectors are still deleted", async () => {
  const { broker, restart, notes, until, find, search, status } = await start();
  const [id] = await notes("my cat", "a dog");
  await broker.stub(StackService).createStack({ id: "copy" });
  await broker.cli(["memory", "export", "all.jsonl"]);
  await broker.cli(["memory", "import", "all.jsonl", "--stack", "copy"]);
  await until({ embedded: 4 });
  expect(await find("kitten", { ...BEST, stackId: "copy" })).toEqual(["my cat"]);

  await restart({});
  expect(await status()).toBeUndefined();
  await expect(find("cat", BEST)).rejects.toThrow("llm.embedding_model");
  expect(await search("cat", { mode: "hybrid" })).toMatchObject({ mode: "keyword", hits: [{ id }] });
  await broker.memory.forgetMemories({ ids: [id] });
  await broker.stub(StackService).deleteStack({ id: "copy" });
  const store = await openTestStore(broker.database);
  expect(await store.read((db) => db("search_vectors"))).toHaveLength(1);
});
