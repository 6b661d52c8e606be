import { ok } from "node:assert/strict";
import { MemoryService } from "#gen/memory";
import type { Daemon } from "../daemon.js";
import { inRounds, median, medianLatencyUs, percentile, printTable, withRange } from "../harness.js";
import { Corpus } from "./corpus.js";

export interface Stack {
  readonly size: number;
  readonly daemon: Daemon;
  readonly residentMiBAfterFill: number;
}

const WARM_UP_QUESTIONS = 20;
const QUESTIONS = 200;
const ECHO_INPUT = { id: 42, tags: ["red", "green"], text: "x".repeat(60) };

async function search({ client }: Daemon, question: string): Promise<void> {
  ok((await client.search(question)).length === 10, `Too little was found for "${question}"`);
}

async function load({ channel }: Daemon): Promise<void> {
  const { usedTokens, budget } = await channel.stub(MemoryService).loadMemory({});
  ok(usedTokens > budget / 2, `Load used only ${usedTokens} of ${budget} tokens`);
}

async function durationMs(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Search, load and resident memory. The stacks take turns, so that a drift in speed falls on both. */
export async function measureGrowth(small: Stack, large: Stack): Promise<void> {
  const corpus = new Corpus(31_415_926);
  const runs = [small, large].map((stack) => ({
    ...stack,
    searchMs: [] as number[],
    loadMs: [] as number[],
  }));
  for (let index = -WARM_UP_QUESTIONS; index < QUESTIONS; index++) {
    const question = corpus.question();
    for (const { daemon, searchMs, loadMs } of runs) {
      const searched = await durationMs(() => search(daemon, question));
      const loaded = await durationMs(() => load(daemon));
      if (index < 0) continue;
      searchMs.push(searched);
      loadMs.push(loaded);
    }
  }

  const row = (name: string, measure: (run: (typeof runs)[number]) => number): string[] => {
    const [before = 0, after = 0] = runs.map(measure);
    return [name, before.toFixed(1), after.toFixed(1), (after / before).toFixed(2)];
  };
  console.log(`\nGrowth with the number of memories, over ${QUESTIONS} questions`);
  printTable([
    ["", ...runs.map(({ size }) => size.toLocaleString("en")), "ratio"],
    row("Search, median ms", ({ searchMs }) => median(searchMs)),
    row("Search, 95th percentile ms", ({ searchMs }) => percentile(searchMs, 95)),
    row("Load, median ms", ({ loadMs }) => median(loadMs)),
    row("Daemon's MiB after the writes", ({ residentMiBAfterFill }) => residentMiBAfterFill),
    row("Daemon's MiB after the reads", ({ daemon }) => daemon.residentMiB()),
  ]);
}

/** How much a client that searches without pause slows a tool call. */
export async function measureInterference({ size, daemon }: Stack): Promise<void> {
  const corpus = new Corpus(27_182_818);
  const alone = (): Promise<number> => medianLatencyUs(() => daemon.client.call("echo.echo", ECHO_INPUT));
  const whileSearching = async (): Promise<number> => {
    let measuring = true;
    const searchOn = async (): Promise<void> => {
      while (measuring) await search(daemon, corpus.question());
    };
    const [latencyUs] = await Promise.all([alone().finally(() => (measuring = false)), searchOn()]);
    return latencyUs;
  };

  const [quiet = [], busy = []] = await inRounds([alone, whileSearching], (sample) => sample());
  console.log(`\nA tool call beside ${size.toLocaleString("en")} memories`);
  printTable([
    ["", "µs, one at a time", "ratio"],
    ["Alone", withRange(quiet), "1.00"],
    ["While one client searches", withRange(busy), (median(busy) / median(quiet)).toFixed(2)],
  ]);
}
