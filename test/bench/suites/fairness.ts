// Runs each heavy job on a daemon with a small heap, beside a client that asks for little.
import { fork } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AdminService } from "#gen/admin";
import { StackService } from "#gen/stacks";
import { TokenService } from "#gen/tokens";
import { Channel } from "#sdk/wire/channel";
import { ChildHome, peakMiB } from "../child-daemon.js";
import type { Waits, Watch } from "../fairness/bystander.js";
import { describe, type Heavy, type Job } from "../fairness/job.js";
import { STALLS } from "../fairness/stalls.js";
import { WORK } from "../fairness/work.js";
import { printTable, whole } from "../harness.js";

const HEAP_MIB = 512;
const WORST_WAIT_MS = 250;
const JOB_LIMIT_MS = 12_000;
const ANSWER_LIMIT_MS = 3000;
const FOLDER = join(import.meta.dirname, "../fairness");

interface Result extends Waits {
  readonly job: Job;
  readonly got: string;
  readonly tookMs: number;
  readonly peakMiB: number;
  readonly daemon: "survived" | "hung" | "died";
}

const all = [...WORK, ...STALLS];
const asked = process.env.JOBS?.split(",").filter(Boolean) ?? [];
if (process.platform !== "linux" || asked.some((name) => !all.some((job) => job.name === name))) {
  console.error(`This suite needs Linux, and JOBS from among: ${all.map(({ name }) => name).join(", ")}.`);
  process.exit(2);
}

const home = new ChildHome({});
const bystander = fork(join(FOLDER, "bystander.ts"));
bystander.once("exit", () => {
  console.error("The second client ended.");
  process.exit(1);
});

console.log(`\nHeavy jobs beside a second client, with a heap of ${HEAP_MIB} MiB. What each job got:`);
const results: Result[] = [];
for (const job of all.filter(({ name }) => asked.length === 0 || asked.includes(name))) {
  const result = await measure(job);
  results.push(result);
  console.log(`${job.name}: ${result.got}`);
  for (const failure of result.failures) console.log(`  The second client failed a ${failure}`);
}
report();
process.exit();

async function ask<Answer>(message: Watch | number): Promise<Answer> {
  bystander.send(message);
  return (await once(bystander, "message"))[0];
}

/** Each job has a new daemon and a new database, so that none pays for another. */
async function measure(job: Job): Promise<Result> {
  const daemon = home.serve(["--plugins", join(FOLDER, "plugins"), "--mcp-listen", "127.0.0.1:0"], {
    nodeArgs: [`--max-old-space-size=${HEAP_MIB}`],
  });
  await daemon.ready;
  const operator = new Channel(home.address);
  const admin = operator.stub(AdminService);
  await operator.stub(StackService).createStack({ id: "shared" });
  await operator.stub(StackService).useStack({ id: "shared" });
  const tokenOf = async (name: string): Promise<string> =>
    (await operator.stub(TokenService).createToken({ name })).value;

  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const outcomes = new Map<string, number>();
  const token = await tokenOf("heavy");
  const heavy: Heavy = {
    home,
    token,
    channel: new Channel(home.address, { token }),
    mcpUrl: (await admin.getStatus({})).mcpUrl ?? "",
    signal: over.signal,
    note: (outcome) => void outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1),
  };
  await job.prepare?.(heavy);
  await ask({ address: home.address, token: await tokenOf("light") });

  let peak = 0;
  const sample = (): void => {
    peak = Math.max(peak, peakMiB(daemon.pid));
  };
  const sampler = setInterval(sample, 100);
  const start = performance.now();
  const running = job.run(heavy).catch((error: unknown) => heavy.note(describe(error)));
  const isCutOff = await Promise.race([running.then(() => false), sleep(job.limitMs ?? JOB_LIMIT_MS, true)]);
  const tookMs = performance.now() - start;
  if (isCutOff) heavy.note("cut off while still at work");
  const got = [...outcomes].map(([what, count]) => (count > 1 ? `${whole(count)} × ${what}` : what));

  const waits = await ask<Waits>(job.slotMs ?? 0);
  over.abort();
  heavy.channel.close();
  const answers = await admin.listPlugins({}, { timeoutMs: ANSWER_LIMIT_MS }).then(Boolean, () => false);
  sample();
  clearInterval(sampler);
  const fate = daemon.isAlive() ? (answers ? "survived" : "hung") : "died";
  operator.close();
  await daemon.stop("SIGKILL");
  for (const suffix of ["", "-wal", "-shm"]) rmSync(join(home.root, `tenon.db${suffix}`), { force: true });
  return { ...waits, job, got: got.join("; ") || "no answer", tookMs, peakMiB: peak, daemon: fate };
}

function report(): void {
  console.log("\nThe second client's worst waits are in ms.");
  printTable([
    ["Job", "took s", "call", "read", "workflow", "queued", "peak MiB", "daemon"],
    ...results.map(({ job, tookMs, worstMs, peakMiB, daemon }) => [
      job.name,
      (tookMs / 1000).toFixed(1),
      ...[worstMs.call, worstMs.read, worstMs.workflow, worstMs.slot, peakMiB].map(whole),
      daemon,
    ]),
  ]);
  const targets: Record<string, (result: Result) => boolean> = {
    [`Every call and read takes under ${WORST_WAIT_MS} ms`]: ({ worstMs }) =>
      Math.max(worstMs.call, worstMs.read) < WORST_WAIT_MS,
    [`Where slots are full, a run or its step is queued for under one slot's time and ${WORST_WAIT_MS} ms`]:
      ({ job, worstMs }) => worstMs.slot < (job.slotMs ?? Infinity) + WORST_WAIT_MS,
    "No request of the second client fails": ({ failures }) => failures.length === 0,
    "The daemon survives": ({ daemon }) => daemon === "survived",
  };
  console.log();
  for (const [target, isMet] of Object.entries(targets)) {
    const missed = results.filter((result) => !isMet(result)).map(({ job }) => job.name);
    console.log(`${target}: ${missed.length > 0 ? `missed by ${missed.join(", ")}` : "met"}`);
  }
}
