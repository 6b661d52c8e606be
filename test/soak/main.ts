// Mixed load on a daemon of its own, whose plugins are killed, stopped and reloaded. See docs/performance.md.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { AdminService } from "#gen/admin";
import { ToolService } from "#gen/tools";
import { messageOf } from "#sdk/errors";
import { Channel } from "#sdk/wire/channel";
import { pollUntil } from "../../broker/base/processes.js";
import { scratchTenon } from "../../scripts/scratch-home.js";
import { median, printTable } from "../bench/harness.js";
import { Faults, PLUGINS } from "./faults.js";
import { Ledger } from "./ledger.js";
import { mixedLoad } from "./load.js";
import { StrictPipeline } from "./pipeline.js";
import { Random } from "./random.js";
import { Resources } from "./resources.js";
import { judgeWrites } from "./writes.js";

const JOBS_PER_TICK = 10;
const TICK_MS = 100;
const LAST_ANSWER_MS = 30_000;
const MINUTES_TO_LEVEL = 5;

const options = {
  minutes: { type: "string", default: "10" },
  seed: { type: "string", default: "1" },
} as const;
const { minutes, seed } = parseArgs({ options }).values;
if (process.platform !== "linux" || !(Number(minutes) >= 0.5)) {
  console.error("The soak test needs Linux, and a number of MINUTES from 0.5 up.");
  process.exit(2);
}

// Short waits let a stopped plugin be found out, and a short history fills early in the run.
const tenon = scratchTenon({
  limits: { call_timeout: "5s", health_interval: "1s", cancel_timeout: "3s", max_operation_history: 500 },
});
await tenon("start", "--plugins", "test/soak/plugins");
await tenon("stack", "create", "soak");
await tenon("stack", "use", "soak");
const channel = new Channel((await tenon("address")).trim());
const admin = channel.stub(AdminService);
for (const name of PLUGINS) for await (const _ of admin.loadPlugin({ name }));
const { pid } = await admin.getStatus({});

const ledger = new Ledger();
const faults = new Faults(admin);
const resources = new Resources(pid);
const pipeline = new StrictPipeline(channel.stub(ToolService), ledger);

console.log(`Soaking for ${minutes} minutes with seed ${seed}, on Node ${process.versions.node}.`);
const end = performance.now() + Number(minutes) * 60_000;
await Promise.all([
  sendLoad(),
  watchResources(),
  faults.run(new Random(`${seed}/faults`), end).catch((error) => ledger.problem(messageOf(error))),
]);
await pollUntil(() => ledger.open.size === 0, LAST_ANSWER_MS);
for (const { kind } of ledger.open) ledger.problem(`${kind} got no answer`);
for (const [kind, { sent, failed }] of ledger.tallies) {
  if (failed > sent / 2) ledger.problem(`${kind} failed more often than not`);
}
if (Number(minutes) >= MINUTES_TO_LEVEL) resources.judgeLevels(ledger);
else console.log(`Levels are not judged in a run of under ${MINUTES_TO_LEVEL} minutes.`);

// Cancels that are still due go out first.
await sleep(TICK_MS);
pipeline.end();
await tenon("stop");
await pollUntil(() => resources.running().length === 0, 2000);
for (const { pid } of resources.running()) {
  ledger.problem(`The process ${pid} was left running`);
  process.kill(pid, "SIGKILL");
}

await tenon("start");
await judgeWrites(channel, ledger);
await tenon("stop");
report();
process.exit(ledger.problems.size > 0 ? 1 : 0);

/** At a fixed pace, whether or not earlier jobs have been answered. */
async function sendLoad(): Promise<void> {
  const random = new Random(`${seed}/load`);
  const works = mixedLoad(channel, pipeline, ledger, random);
  const deck = works.flatMap((work) => Array.from({ length: work.share }, () => work));
  for (let tick = performance.now(), sent = 0; tick < end; tick += TICK_MS) {
    await sleep(Math.max(0, tick - performance.now()));
    for (let n = 0; n < JOBS_PER_TICK; n++) {
      const { kind, usesPlugins, cancels = false, run } = random.pick(deck);
      const start = performance.now();
      const job = { kind, mayBeCancelled: cancels, mayFail: () => usesPlugins && faults.harmedSince(start) };
      void ledger.follow(job, () => run(`k${sent++}`, random.pick(PLUGINS)));
    }
  }
}

async function watchResources(): Promise<void> {
  for (let seconds = 1; performance.now() < end; seconds++) {
    await resources.sample();
    await sleep(1000);
    if (seconds % 60 === 0) console.log(`${seconds / 60} min: ${ledger.problems.size} problems`);
  }
}

function report(): void {
  const whole = (value: number): string => Math.round(value).toLocaleString("en");
  const tables = [
    [
      ["Job", "sent", "succeeded", "cancelled", "failed"],
      ...[...ledger.tallies].map(([kind, tally]) => [kind, ...Object.values(tally).map(whole)]).sort(),
    ],
    [
      ["Fault", "times", "median ms to recover", "longest"],
      ...[...faults.recoveriesMs]
        .filter(([, times]) => times.length > 0)
        .map(([kind, times]) => [kind, ...[times.length, median(times), Math.max(...times)].map(whole)]),
    ],
    [
      ["Fifth of the run", "1", "2", "3", "4", "5"],
      ...resources.levels().map(([measure, levels]) => [measure, ...levels.map(whole)]),
    ],
  ];
  for (const table of tables) {
    console.log();
    printTable(table);
  }
  console.log(`\nThe slowest answer took ${whole(ledger.slowestMs)} ms.`);
  console.log(`Read back after a restart: ${ledger.memories.size} memories and ${ledger.nodes.size} nodes.`);
  console.log(`Processes followed to their end: ${resources.seen}.`);
  for (const [problem, times] of ledger.problems) console.log(`FAILED, ${times} ×: ${problem}`);
  if (ledger.problems.size === 0) console.log("Passed.");
}
