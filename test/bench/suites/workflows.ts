import { deepStrictEqual } from "node:assert/strict";
import { WorkflowService } from "#gen/workflows";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startDaemon } from "../daemon.js";
import { inRounds, median, printTable, withRange } from "../harness.js";

const SIZES = [100, 1000];
const YAML = `
name: each
steps:
  - id: echo
    tool: echo.echo
    for_each: "{{ inputs.items }}"
    input: { id: "{{ item + 1 }}", tags: [], text: "item {{ item }}" }
`;

const daemon = await startDaemon(scratchTenon());
await daemon.channel.stub(WorkflowService).addWorkflow({ source: { yaml: YAML } });

async function microsecondsPerStep(size: number): Promise<number> {
  const items = Array.from({ length: size }, (_, index) => index);
  const start = performance.now();
  const output = await daemon.client.call("workflow.each", { items });
  const tookMs = performance.now() - start;
  deepStrictEqual(output, {
    result: items.map((item) => ({ id: item + 1, tags: [], text: `item ${item}` })),
  });
  return (tookMs * 1000) / size;
}

const results = await inRounds(SIZES, microsecondsPerStep);
console.log(
  "\nA for_each of echo calls, each stored as an operation\nMedians, with the lowest and highest in brackets.",
);
printTable([
  ["", "µs per step", "ratio"],
  ...results.map((samples, index) => [
    `${SIZES[index]?.toLocaleString("en")} steps`,
    withRange(samples),
    (median(samples) / median(results[0] ?? [])).toFixed(2),
  ]),
]);
await daemon.stop();
