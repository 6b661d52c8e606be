import { createHash } from "node:crypto";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { StackService } from "#gen/stacks";
import { MAX_LABEL_BYTES } from "../../broker/base/schemas/fields.js";
import { exported, fileOf, imported, line } from "../knowledge/archive/support.js";
import { TestBroker } from "../support/broker.js";

const broker = new TestBroker();
const stackId = "s".repeat(63);

beforeAll(async () => {
  await broker.start();
  await broker.stub(StackService).createStack({ id: stackId });
  await broker.stub(StackService).useStack({ id: stackId });
});
afterAll(() => broker.close());

// Random, since PostgreSQL compresses an index's entry before it measures it. JSON makes some six times as long.
test.each([
  ["letters", 0x21, 0x7e],
  ["control characters", 0, 0x21],
  ["half control characters", 0, 0x3f],
  ["any ASCII", 0, 0x7f],
])("the longest labels of %s are stored", async (_, min, max) => {
  const unit = fc.noBias(fc.integer({ min, max })).map((code) => String.fromCharCode(code));
  const label = fc.string({ unit, minLength: MAX_LABEL_BYTES, maxLength: MAX_LABEL_BYTES });
  const [entity, domain] = fc.sample(label, { seed: 1, numRuns: 2 });
  await broker.trust.setTrust({ entity, domain, score: 0.25 });
  const kind = { case: "relationship", value: { otherEntityId: entity } };
  await broker.memory.writeMemories({ records: [{ kind, context: domain }] });
  const { id } = await broker.stub(GraphService).createNode({ label: entity });
  await broker.stub(GraphService).createEdge({ sourceNodeId: id, targetNodeId: id, label: domain });
  const file = await exported(broker);
  expect([entity, domain].map((text) => file.split(JSON.stringify(text)).length - 1)).toEqual([3, 3]);
});

test("a chunk's page and line are stored up to their limit, and refused past it", async () => {
  const sha256 = createHash("sha256").update("a").digest("hex");
  const chunk = { type: "document", chunk: "a", page: 2 ** 31 - 1, line: 2 ** 31 - 1 };
  const document = line("document", 1, { name: "a.txt", format: "text", sha256, chunkCount: 1 });
  const withChunk = (last) =>
    imported(broker, fileOf([document, { type: "document", bytes: btoa("a") }, last]));
  await expect(withChunk({ ...chunk, page: 2 ** 31 })).rejects.toThrow("page: Too big");
  await withChunk(chunk);
  expect(await exported(broker)).toContain(JSON.stringify(chunk));
});
