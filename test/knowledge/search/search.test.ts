import { join } from "node:path";
import { create } from "@bufbuild/protobuf";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { SearchRequestSchema, SearchService } from "#gen/search";
import { Endpoint } from "../../../broker/api/endpoint.js";
import { searchService } from "../../../broker/api/services/search.js";
import { nodeCorpus } from "../../../broker/knowledge/graph/corpus.js";
import { memoryCorpus } from "../../../broker/knowledge/memory/search.js";
import { WITHOUT_MODEL } from "../../../broker/knowledge/search/query-vectors.js";
import { Search } from "../../../broker/knowledge/search/search.js";
import { newCaller } from "../../../broker/policy/access/caller.js";
import { pluginPrincipal } from "../../../broker/policy/access/principal.js";
import { RateLimits } from "../../../broker/policy/access/rate-limits.js";
import { Admission } from "../../../broker/policy/admission.js";
import { TestBroker } from "../../support/broker.js";
import { note, openMemory, record, refusedPaths } from "../../support/memory.js";
import { embeddingOf, startModelServer } from "../../support/model-server.js";
import { driving } from "./support.js";

const model = await startModelServer();
const broker = new TestBroker({ config: { llm: model.config }, files: { "pets.txt": "The cat sleeps." } });
const tenon = driving(broker);
let stacks = 0;
const VECTOR = { mode: "vector" };

beforeAll(() => broker.start());
beforeEach(() => tenon.useNewStack(`stack-${++stacks}`));
afterAll(async () => {
  await broker.close();
  await model.close();
});

test("keywords find memories and nodes, each with its own metadata", async () => {
  const [id] = await tenon.notes("the harbour froze", "nothing here");
  const propertiesJson = '{"near":"harbour","n":12345678901234567890}';
  await broker.stub(GraphService).createNode({ label: "Oslo", propertiesJson });
  const { hits, mode } = await tenon.search("harbours?", { mode: "keyword" });
  expect(mode).toBe("keyword");
  expect(hits).toMatchObject([
    { corpus: "memories", id, content: "the harbour froze", score: 1.3, metadataJson: '{"kind":"note"}' },
    { corpus: "nodes", content: "Oslo", source: "operator" },
  ]);
  expect(hits[1].metadataJson).toContain(propertiesJson);
  expect(await tenon.find("harbour", { mode: "keyword", corpora: ["nodes"] })).toEqual(["Oslo"]);
});

test("vectors find by meaning, in the stack at hand only", async () => {
  await tenon.notes("feline");
  await tenon.useNewStack("pets");
  await tenon.notes("my cat sleeps", "the dog barks", "cash");
  await tenon.node("cat");
  await tenon.settled();
  expect(await tenon.find("kitten", { mode: "keyword" })).toEqual([]);
  const { hits } = await tenon.search("kitten", { ...VECTOR, limit: 2 });
  expect(hits.map(({ content }) => content)).toEqual(["cat", "my cat sleeps"]);
  expect(hits[0].similarity).toBeCloseTo(1);
  expect(await tenon.recall("kitten", { limit: 1 })).toEqual(["my cat sleeps"]);

  model.reset();
  const vector = embeddingOf("puppy");
  expect(await tenon.find("", { ...VECTOR, vector, limit: 1 })).toEqual(["the dog barks"]);
  expect(model.requests).toEqual([]);
});

test("an imported document's chunks are found in both ways", async () => {
  const imported = await broker.cli(["import", join(broker.home.root, "pets.txt")]);
  expect(imported.code, imported.stderr).toBe(0);
  await tenon.settled();
  const hits = [
    { corpus: "chunks", content: "The cat sleeps.", metadataJson: expect.stringContaining("pets.txt") },
  ];
  expect(await tenon.search("sleeping", { mode: "keyword" })).toMatchObject({ hits });
  expect(await tenon.search("kitten", VECTOR)).toMatchObject({ hits });
});

test("a document is a thread of its own, and every corpus is filtered by time", async () => {
  await broker.cli(["import", join(broker.home.root, "pets.txt")]);
  const thread = JSON.parse((await tenon.search("sleeps")).hits[0].metadataJson).document_id;
  await tenon.writeAs("guest", note("a dog", { thread }), note("cat", { occurredAt: { seconds: 86_400n } }));
  await tenon.node("cat");
  const found = async (...args) =>
    JSON.parse((await broker.cli(["search", "cat", "--mode", "keyword", "--json", ...args])).stdout).map(
      ({ corpus }) => corpus,
    );
  expect(
    await Promise.all([found("--thread", thread), found("--since", "1h"), found("--until", "1970-01-03")]),
  ).toEqual([["chunks"], ["nodes", "chunks"], ["memories"]]);
});

test("hybrid puts first what both rankings have", async () => {
  await tenon.notes("cat", "kitten asleep", "ocean");
  await tenon.settled();
  expect(await tenon.find("kitten", { ...VECTOR, limit: 2 })).toEqual(["cat", "kitten asleep"]);
  expect(await tenon.search("kitten", { limit: 2 })).toMatchObject({
    mode: "hybrid",
    hits: [{ content: "kitten asleep" }, { content: "cat" }],
  });
});

test("filters and distrust apply before the limit", async () => {
  const closer = Array.from({ length: 150 }, () => note("cat"));
  await tenon.writeAs("noisy", ...closer);
  await tenon.writeAs("quiet", record("belief", { statement: "a cat naps" }, { context: "home" }));
  await tenon.settled();
  expect(await tenon.recall("kitten", { limit: 1 })).toEqual(["cat"]);
  expect(await tenon.recall("kitten", { limit: 1, recordTypes: ["belief"] })).toEqual(["a cat naps"]);
  expect(await tenon.recall("kitten", { limit: 1, context: "home" })).toEqual(["a cat naps"]);
  await broker.trust.setTrust({ entity: "client:noisy", score: 0.1 });
  expect(await tenon.find("kitten", { ...VECTOR, limit: 1 })).toEqual(["a cat naps"]);
});

test("trust weighs an added score once", async () => {
  await tenon.notes("cat");
  await tenon.writeAs("guest", { ...note("cat"), context: "guest" });
  await tenon.settled();
  expect((await tenon.search("cat")).hits).toMatchObject([
    { source: "operator", score: 1.3 },
    { source: "client:guest", score: 1 },
  ]);
});

test("a distrusted contributor's words neither find a relationship nor show in it", async () => {
  const about = (fields) => record("relationship", { otherEntityId: "vet", ...fields });
  await tenon.writeAs("honest", about({ notes: "ocean" }));
  await tenon.writeAs("liar", about({ notes: "dog dog dog" }));
  await tenon.settled();
  const similarity = async () => (await tenon.search("puppy", VECTOR)).hits[0]?.similarity ?? 0;
  expect(await similarity()).toBeGreaterThan(0.7);
  await broker.trust.setTrust({ entity: "client:liar", score: 0 });
  expect(await similarity()).toBeLessThan(0.4);
  expect(await tenon.find("sea", VECTOR)).toEqual(["vet: ocean"]);
});

test("bad requests name the field", async () => {
  await tenon.notes("cat");
  await tenon.settled();
  for (const [request, path] of [
    [{ mode: "fuzzy" }, "/mode"],
    [{ corpora: ["edges"] }, "/corpora/0"],
    [{ limit: 1001 }, "/limit"],
    [{ thread: "x".repeat(1025) }, "/thread"],
    [{ occurredSince: { seconds: 2n ** 62n } }, "/occurred_since"],
    [{ occurredBefore: { nanos: -1 } }, "/occurred_before"],
    [{ query: "x".repeat(8193) }, "/query"],
    [{ vector: [1, 2] }, "/vector"],
    [{ vector: new Array(64).fill(0) }, "/vector"],
    [{ vector: new Array(64).fill(Number.NaN) }, "/vector"],
    [{ vector: embeddingOf("cat"), mode: "keyword" }, "/vector"],
  ]) {
    expect(await refusedPaths(tenon.search("cat", request))).toEqual([path]);
  }
  expect(await tenon.find(" ", VECTOR)).toEqual([]);
});

test("each corpus needs its own permission", async () => {
  const { store, stacks, trust, operator } = await openMemory();
  await operator.write(note("cat"));
  const corpora = [memoryCorpus(store), nodeCorpus(store)];
  const run = searchService(new Search({ store, stacks, trust, corpora, vectors: WITHOUT_MODEL })).rpcs
    .search;
  const searchWith = async (permissions, corpora = []) => {
    const caller = newCaller(pluginPrincipal("reader", permissions));
    const admission = new Admission(trust, new RateLimits(new Map()));
    new Endpoint(SearchService.method.search, { admission }).admit(caller);
    return (await run(create(SearchRequestSchema, { query: "cat", corpora }), { caller })).hits;
  };
  expect(await searchWith(["memory.read"])).toHaveLength(1);
  expect(await searchWith(["graph.read"])).toEqual([]);
  await expect(searchWith(["graph.read"], ["memories"])).rejects.toThrow("memory.read");
  await expect(searchWith(["llm"])).rejects.toThrow("memory.read");
});

test("tenon search and tenon status", async () => {
  await tenon.notes("my cat sleeps", "cash");
  await tenon.node("cat");
  await tenon.settled();
  const [table, json, status] = await Promise.all([
    broker.cli(["search", "kitten", "--in", "memories", "--limit", "1"]),
    broker.cli(["search", "cat", "--mode", "keyword", "--in", "memories", "--json"]),
    broker.cli(["status"]),
  ]);
  expect(table.stdout).toMatch(/^SCORE.*\n1\.30 +0\.40 +memories .* my cat sleeps\n$/);
  expect(JSON.parse(json.stdout)).toMatchObject([{ content: "my cat sleeps", metadata: { kind: "note" } }]);
  expect(status.stdout).toMatch(/Vectors +(\d+) of \1 items embedded with test-embedding\n/);
});
