import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { WorkflowService } from "#gen/workflows";
import { startBroker } from "../../support/broker.js";
import { ON_POSTGRES } from "../../support/postgres.js";
import { run } from "../workflows/support.js";
import { operationsOf } from "./support.js";

const files = {
  "plugins/echo_plugin.js": `
    import { definePlugin } from "tenon-sdk";
    export default definePlugin({ name: "echo", version: "1.0.0", tools: { back: { run: (input) => input } } });`,
};
const KIB = 1024;
/** Text that no database can compress much. */
const noise = (bytes, seed = "") =>
  createHash("shake256", { outputLength: bytes * 0.75 })
    .update(seed)
    .digest("base64");
const diskOf = async (broker) => {
  const since = BigInt(Math.floor(Date.now() / 1000));
  await expect
    .poll(async () => (await broker.admin.getStatus({})).disk?.measuredAt.seconds >= since)
    .toBe(true);
  return (await broker.admin.getStatus({})).disk;
};

test.each([
  ["varied", `${noise(256 * KIB)}é😀`],
  ["repetitive", noise(1000).repeat(256)],
])("a %s text that many calls share is stored once, and each call reads back whole", async (_, text) => {
  const broker = await startBroker({ files });
  const items = Array.from({ length: 16 }, (_, index) => "ü".repeat(index * 7));
  const input = { a: "{{ item }}", text: "{{ inputs.text }}" };
  const steps = [{ id: "each", tool: "echo.back", for_each: "{{ inputs.items }}", concurrency: 16, input }];
  const { id, state } = await run(broker, { steps, output: {} }, JSON.stringify({ items, text }));
  expect(state).toBe("succeeded");

  const seen = [];
  for (let pageToken = ""; seen.length === 0 || pageToken; ) {
    const page = await broker.stub(WorkflowService).listWorkflowCalls({ runId: id, pageToken });
    for (const { inputJson, outputJson } of page.calls) {
      const { a } = JSON.parse(inputJson);
      expect(inputJson === JSON.stringify({ a, text }) && outputJson === inputJson).toBe(true);
      seen.push(a);
    }
    pageToken = page.nextPageToken;
  }
  expect(seen.sort()).toEqual(items);
  // Inputs, outputs and the step's own output hold 48 copies in all.
  expect(Number((await diskOf(broker)).database.operations)).toBeLessThan(8 * text.length);
});

test("the history is limited in bytes, children included, and status shows the space that is free again", async () => {
  const broker = await startBroker({
    files,
    config: { limits: { max_operation_history_bytes: 3000 * KIB } },
  });
  const operations = operationsOf(broker);
  const steps = [{ id: "one", tool: "echo.back", input: { text: "{{ inputs.text }}" } }];
  const ids = [];
  for (const seed of "abcd") {
    const inputs = JSON.stringify({ text: noise(600 * KIB, seed) });
    ids.unshift((await run(broker, { steps, output: {} }, inputs)).id);
  }
  const kept = async () => (await operations.stub().listOperations({})).operations.map(({ id }) => id);
  await expect.poll(kept).toEqual(ids.slice(0, 2));

  broker.write({ "data/echo/state": noise(2048 * KIB) });
  const disk = await diskOf(broker);
  if (ON_POSTGRES) expect(disk.databaseFreeBytes).toBeUndefined();
  else expect(disk.databaseFreeBytes).toBeGreaterThan(1000 * KIB);
  const { stdout } = await broker.cli(["status"]);
  expect(stdout).toMatch(/Disk:? +\d+ MiB in the database \(.*operations \d+ MiB/);
  expect(stdout).toMatch(/Files:? +.*data \d MiB/);
});
