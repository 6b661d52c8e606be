import fc from "fast-check";
import { expect, test } from "vitest";
import { GraphService } from "#gen/graph";
import { StackService } from "#gen/stacks";
import { runs } from "../api/faults/arbitraries.js";
import { exported, imported, jsonLines, note } from "../knowledge/archive/support.js";
import { importer } from "../knowledge/import/support.js";
import { startBroker } from "../support/broker.js";
import { altered, damaged, expectClearRefusal } from "./mutations.js";

/** An export with lines of memory, trust, the graph and a document. Its ids and times are the same each run. */
async function sample(broker) {
  const relationship = {
    kind: { case: "relationship", value: { otherEntityId: "library", trustLevel: 0.9 } },
  };
  const belief = {
    kind: { case: "belief", value: { statement: "It rains", confidence: 0.5 } },
    tags: ["sky"],
  };
  await broker.memory.writeMemories({ records: [note("Finished Dune"), belief, relationship] });
  const graph = broker.stub(GraphService);
  const template = await graph.createTemplate({
    name: "book",
    type: "node",
    schemaJson: '{"required":["n"]}',
  });
  const { id } = await graph.createNode({
    label: "Dune",
    templateId: template.id,
    propertiesJson: '{"n":1}',
  });
  await graph.createEdge({
    label: "follows",
    sourceNodeId: id,
    targetNodeId: (await graph.createNode({ label: "x" })).id,
  });
  await importer(broker).add("notes.md", "# Dune\n\nSand.");
  const ids = new Map();
  return (await exported(broker))
    .replace(/\d{4}-[\d-]+T[\d:.]+Z/g, "2026-01-01T00:00:00.000Z")
    .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, (old) => {
      if (!ids.has(old)) ids.set(old, `019b76da-a800-7000-8000-${`${ids.size}`.padStart(12, "0")}`);
      return ids.get(old);
    });
}

test("a damaged archive is refused clearly and leaves nothing, or is stored and survives a round trip", async () => {
  const broker = await startBroker();
  let stacks = 0;
  const useNewStack = async () => {
    const id = `s${stacks++}`;
    await broker.stub(StackService).createStack({ id });
    await broker.stub(StackService).useStack({ id });
  };
  await useNewStack();
  const empty = await exported(broker);
  const file = await sample(broker);
  const lines = file
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  await useNewStack();
  expect((await imported(broker, file)).added).toBeGreaterThan(7n);
  await useNewStack();

  const files = fc.oneof(
    { weight: 4, arbitrary: altered(fc.constant(lines)).map(jsonLines) },
    damaged(fc.constant(file)),
    fc.shuffledSubarray(lines.slice(1, -1)).map((some) => jsonLines([lines[0], ...some, lines.at(-1)])),
  );
  const property = fc.asyncProperty(files, async (bytes) => {
    const refusal = await imported(broker, bytes).then(
      () => undefined,
      (error) => error,
    );
    const stored = await exported(broker);
    if (refusal) {
      expectClearRefusal(refusal);
      return void expect(stored).toBe(empty);
    }
    await useNewStack();
    await imported(broker, stored);
    expect(await exported(broker)).toBe(stored);
    await useNewStack();
  });
  await fc.assert(property, runs(20));
});
