// What the log of events, and triggers that do not match, cost a write.
import { setTimeout as sleep } from "node:timers/promises";
import { WorkflowService } from "#gen/workflows";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import buildReleases from "../../released/build.js";
import { RELEASES } from "../../released/releases.js";
import { type Daemon, startDaemon } from "../daemon.js";
import { inRounds, median, printTable, printTargets, withRange } from "../harness.js";
import { Corpus } from "../memory/corpus.js";

const ROUNDS = 15;
const TRIGGERS = 1000;
const LOADS = { "1 writer": { writers: 1, notes: 200 }, "64 writers": { writers: 64, notes: 3200 } };

async function withTriggers(conditionOf: (index: number) => string): Promise<Daemon> {
  const daemon = await startDaemon(scratchTenon());
  const on = Array.from({ length: TRIGGERS }, (_, index) => ({
    event: "memory.written",
    if: conditionOf(index),
  }));
  const yaml = JSON.stringify({
    name: "idle",
    on,
    steps: [{ id: "echo", tool: "echo.echo", input: "{{ inputs }}" }],
  });
  await daemon.channel.stub(WorkflowService).addWorkflow({ source: { yaml } });
  return daemon;
}

buildReleases();
const contenders = {
  release: await startDaemon(scratchTenon(undefined, RELEASES[0]?.command)),
  "no trigger": await startDaemon(scratchTenon()),
  indexed: await withTriggers((index) => `'tag${index}' in event.tags`),
  evaluated: await withTriggers((index) => `event.content.contains('word${index}')`),
};
const corpus = new Corpus(7_777_777);
const daemons = Object.values(contenders);
const targets = [];
for (const [load, { writers, notes }] of Object.entries(LOADS)) {
  const samples = await inRounds(
    daemons,
    async (daemon) => {
      // A daemon that still has conditions to evaluate would slow the others' samples.
      for (const other of daemons) process.kill(other.pid, other === daemon ? "SIGCONT" : "SIGSTOP");
      await sleep(50);
      const texts = Array.from({ length: notes }, () => corpus.sentence());
      const start = performance.now();
      await daemon.client.call("scribe.write", { texts, writers });
      return (notes * 1000) / (performance.now() - start);
    },
    ROUNDS,
  ).finally(() => {
    for (const { pid } of daemons) process.kill(pid, "SIGCONT");
  });
  console.log(`\n${load}`);
  printTable([
    ["", "writes/s"],
    ...Object.keys(contenders).map((name, index) => [name, withRange(samples[index] ?? [])]),
  ]);
  const ratio = (of: number, to: number): number =>
    median((samples[of] ?? []).map((rate, round) => rate / (samples[to]?.[round] ?? 0)));
  targets.push(
    { name: `${load}: no trigger / first release`, ratio: ratio(1, 0), atLeast: 0.9 },
    { name: `${load}: 1,000 indexed triggers / none`, ratio: ratio(2, 1), atLeast: 0.9 },
    { name: `${load}: 1,000 evaluated triggers / none`, ratio: ratio(3, 1), atLeast: 0.9 },
  );
}
for (const daemon of daemons) await daemon.stop();
printTargets(targets);
