// Kills a daemon again and again under writes, imports and workflows. See docs/performance.md.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ImportService } from "#gen/import";
import { StackService } from "#gen/stacks";
import { messageOf } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { type ChildDaemon, ChildHome } from "../bench/child-daemon.js";
import { printTable, whole } from "../bench/harness.js";
import { Judge } from "./kills/judge.js";
import { Work } from "./kills/work.js";
import { Ledger } from "./ledger.js";
import { Random } from "./random.js";
import { judgeWrites } from "./writes.js";

const START_LIMIT_MS = 60_000;
/** Most kills wait for the work that earlier ones cut short, or much of it would fail with CRASH_LOOP. */
const MOMENTS = ["start", "soon", "later", ...Array<string>(7).fill("settled")];

const options = { kills: { type: "string" }, seed: { type: "string", default: "1" } } as const;
const { values } = parseArgs({ options });
const kills = Number(values.kills);
if (!Number.isInteger(kills) || kills < 1) {
  console.error("KILLS must be a whole number from 1 up.");
  process.exit(2);
}

// Every operation is looked up at the end, so none may leave the history.
const home = new ChildHome({ limits: { max_operation_history: 100 * kills + 100 } });
const ledger = new Ledger();
const work = new Work(ledger, join(home.root, "marks"));
writeFileSync(work.marksFile, "");
const began = performance.now();
let startMs = 0;
let killsInStart = 0;
let killed = 0;

console.log(`Killing the daemon ${kills} times with seed ${values.seed}, on Node ${process.versions.node}.`);
const chunkCount = await undisturbed(async (channel) => {
  await channel.stub(StackService).createStack({ id: "soak" });
  await channel.stub(StackService).useStack({ id: "soak" });
  const { documentId } = await work.import(channel);
  return (await channel.stub(ImportService).getDocument({ id: documentId, wait: true })).chunkCount;
});

while (killed < kills) {
  await liveAndDie(new Random(`${values.seed}/${killed}`));
  if (++killed % 50 === 0) console.log(`${killed} kills in ${seconds()} s: ${ledger.problems.size} problems`);
}

const counts = await undisturbed(async (channel) => {
  const judge = new Judge(channel, ledger, work);
  await judge.judge(chunkCount);
  await judgeWrites(channel, ledger);
  return judge.counts;
});
if (ledger.memories.size === 0 || work.runs.size === 0)
  ledger.problem("Too little was acknowledged to judge");
report();
process.exit(ledger.problems.size > 0 ? 1 : 0);

function serve(): ChildDaemon {
  return home.serve(["--plugins", join(import.meta.dirname, "kills/plugins")]);
}

async function untilReady(daemon: ChildDaemon): Promise<void> {
  const start = performance.now();
  const limit = setTimeout(() => daemon.stop("SIGKILL"), START_LIMIT_MS);
  await daemon.ready.finally(() => clearTimeout(limit));
  startMs = performance.now() - start;
}

async function undisturbed<Result>(use: (channel: Channel) => Promise<Result>): Promise<Result> {
  const daemon = serve();
  await untilReady(daemon);
  const channel = new Channel(home.address);
  const result = await use(channel);
  channel.close();
  await daemon.stop("SIGTERM");
  return result;
}

async function liveAndDie(random: Random): Promise<void> {
  const daemon = serve();
  const channel = new Channel(home.address);
  const kill = new AbortController();
  const moment = random.pick(MOMENTS);
  let load: Promise<void> | undefined;
  try {
    if (moment === "start") {
      // The first part of a start only loads code, so the kill falls in the rest.
      const waited = sleep((startMs * (30 + random.below(70))) / 100, true);
      if (await Promise.race([waited, daemon.ready])) killsInStart++;
    } else {
      await untilReady(daemon);
      // A life is measured in starts, so that a slow machine gets as much done in one as a fast machine.
      const percent = moment === "soon" ? random.below(20) : 20 + random.below(50);
      const lifeMs = Math.round((startMs * percent) / 100);
      const settled = moment === "settled" && work.settle(channel);
      load = work.send(channel, random, lifeMs, kill.signal);
      await Promise.all([sleep(lifeMs), settled]);
      if (!daemon.isAlive()) ledger.problem(`The daemon ended by itself:\n${daemon.logTail()}`);
    }
  } catch (error) {
    ledger.problem(messageOf(error));
  }
  kill.abort();
  await daemon.stop("SIGKILL");
  // An answer that was already on its way still counts as an acknowledgement.
  await load;
  channel.close();
}

function seconds(): string {
  return whole((performance.now() - began) / 1000);
}

function report(): void {
  const rows: [string, number][] = [
    ["Kills", killed],
    ["Kills during a start", killsInStart],
    ["Requests that a kill left unanswered", work.unanswered],
    ["Acknowledged memory writes", ledger.memories.size],
    ["Accepted imports", work.imports.length],
    ["Accepted runs", work.runs.size],
    ...[...counts].sort(),
  ];
  console.log();
  printTable(rows.map(([what, count]) => [what, whole(count)]));
  console.log(`\nIt took ${seconds()} s.`);
  for (const [problem, times] of ledger.problems) console.log(`FAILED, ${times} ×: ${problem}`);
  if (ledger.problems.size === 0) console.log("Passed.");
}
