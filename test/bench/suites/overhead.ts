// What the daemon and the command cost apart from a call's own work.
import { strictEqual } from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { type Daemon, residentMiB, startDaemon } from "../daemon.js";
import {
  inRounds,
  median,
  medianLatencyUs,
  printTable,
  printTargets,
  type Target,
  withRange,
} from "../harness.js";
import { inputOf } from "../peers/input.js";

const LOAD_GRPC = 'require("@grpc/grpc-js")';
const IDLE_MS = 30_000;
const ECHO = readFileSync(join(import.meta.dirname, "../plugins/echo_plugin.js"), "utf8");
const scratch = mkdtempSync(join(tmpdir(), "tenon-overhead-"));
process.once("exit", () => rmSync(scratch, { recursive: true }));

/** Prints the samples, and gives the ratio of the last median to the first. */
function report(unit: string, names: readonly string[], samples: number[][]): number {
  console.log();
  printTable([["", unit], ...names.map((name, index) => [name, withRange(samples[index] ?? [])])]);
  return median(samples.at(-1) ?? []) / median(samples[0] ?? []);
}

async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function manyTools(): Promise<Target> {
  const counts = [10, 10_000];
  const daemons: Daemon[] = [];
  for (const tools of counts) {
    daemons.push(await startDaemon(scratchTenon({ plugins: { echo: { config: { tools } } } })));
  }
  const input = inputOf(100);
  const samples = await inRounds(daemons, ({ client }) =>
    medianLatencyUs(() => client.call("echo.echo", input)),
  );
  for (const daemon of daemons) await daemon.stop();
  const names = counts.map((count) => `${count.toLocaleString("en")} tools`);
  return {
    name: "A call among 10,000 tools / among 10",
    ratio: report("µs a call", names, samples),
    atMost: 1.1,
  };
}

async function idleMemory(): Promise<Target> {
  const bare = spawn(process.execPath, ["-e", `${LOAD_GRPC}; process.stdin.resume()`]);
  const daemon = await startDaemon(scratchTenon());
  await sleep(IDLE_MS);
  const samples = [[residentMiB(bare.pid ?? 0)], [daemon.residentMiB()]];
  bare.stdin.end();
  await Promise.all([once(bare, "close"), daemon.stop()]);
  const ratio = report("resident MiB", ["Node with grpc-js", "The idle daemon"], samples);
  return { name: "Memory of the idle daemon / of Node with grpc-js", ratio, atMost: 2 };
}

async function commandLine(): Promise<Target> {
  const tenon = scratchTenon();
  const daemon = await startDaemon(tenon);
  const commands = [
    () => promisify(execFile)(process.execPath, ["-e", LOAD_GRPC]),
    () => tenon("call", "echo.echo", "id=42", "tags=red", "text=Ishmael"),
  ];
  const samples = await inRounds(commands, async (command) => {
    const times = [];
    while (times.length < 5) times.push(await milliseconds(command));
    return median(times);
  });
  await daemon.stop();
  const ratio = report("ms", ["Node with grpc-js", "tenon call"], samples);
  return { name: "Time of tenon call / of Node with grpc-js", ratio, atMost: 2 };
}

async function timeToReady(): Promise<void> {
  const counts = [1, 10, 50];
  const homes = counts.map((count) => {
    const folder = join(scratch, `${count}`);
    mkdirSync(folder);
    for (let n = 0; n < count; n++) {
      writeFileSync(join(folder, `echo${n}_plugin.js`), ECHO.replace('name: "echo"', `name: "echo${n}"`));
    }
    return { count, tenon: scratchTenon({ plugin_dirs: [folder] }) };
  });
  const samples = await inRounds(homes, async ({ count, tenon }) => {
    const took = await milliseconds(() => tenon("start"));
    strictEqual((await tenon("tools")).match(/^echo\d+\.echo /gm)?.length, count);
    await tenon("stop");
    return took;
  });
  report(
    "ms to ready",
    counts.map((count) => `${count} plugins and the built-in one`),
    samples,
  );
}

const targets = [await manyTools(), await idleMemory(), await commandLine()];
await timeToReady();
printTargets(targets);
