import { setTimeout } from "node:timers/promises";
import { AdminService } from "#gen/admin";
import { SearchService } from "#gen/search";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { startModelServer } from "../../support/model-server.js";
import { startDaemon } from "../daemon.js";
import { median, printTable } from "../harness.js";
import { Corpus, fill } from "../memory/corpus.js";

const DIMENSIONS = 384;
const QUESTIONS = 21;

const model = await startModelServer({ dimensions: DIMENSIONS });

async function measure(size: number): Promise<Record<string, number>> {
  const daemon = await startDaemon(scratchTenon({ llm: model.config }));
  const start = performance.now();
  await fill(daemon.channel, size);
  while ((await daemon.channel.stub(AdminService).getStatus({})).embedding?.waiting) await setTimeout(200);
  const figures = { "Write and embed, ms an item": (performance.now() - start) / size };
  for (const mode of ["keyword", "vector", "hybrid"]) {
    const corpus = new Corpus(123_456_789);
    const times: number[] = [];
    while (times.length < QUESTIONS) {
      const asked = performance.now();
      const answer = await daemon.channel.stub(SearchService).search({ query: corpus.question(), mode });
      if (answer.mode !== mode) throw new Error(`A ${mode} search was answered by ${answer.mode}`);
      times.push(performance.now() - asked);
    }
    figures[`Search by ${mode}, median ms`] = median(times);
  }
  await daemon.stop();
  model.reset();
  return figures;
}

console.log(`\nSearch of memories with vectors of ${DIMENSIONS} dimensions`);
const small = await measure(2000);
const large = await measure(20_000);
printTable([
  ["", "2,000", "20,000", "Ratio"],
  ...Object.entries(small).map(([name, value]) => [
    name,
    ...[value, large[name], large[name] / value].map((figure) => figure.toFixed(2)),
  ]),
]);
await model.close();
