// What the daemon and the command cost apart from a call's own work.
import { strictEqual } from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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

/** Each plugin has a schema of its own. The built-in one always runs, and the warm-up is when the others first register. */
function homeWith(count: number, start: string) {
  const folder = mkdtempSync(join(scratch, "plugins-"));
  for (let n = 0; n < count; n++) {
    const source = ECHO.replace('name: "echo"', `name: "echo${n}"`).replace("minimum: 0", `minimum: ${n}`);
    writeFileSync(join(folder, `echo${n}_plugin.js`), source);
  }
  const config = { plugin_dirs: [folder], plugin_start: start, plugins: { builtin: { start: "always" } } };
  return { count, tenon: scratchTenon(config) };
}

async function timeToReady(): Promise<Target[]> {
  const homes = {
    "No plugin but the built-in one": homeWith(0, "always"),
    "50 more, always running": homeWith(50, "always"),
    "50 more, on demand": homeWith(50, "on_demand"),
  };
  const samples = await inRounds(Object.values(homes), async ({ count, tenon }) => {
    const ms = await milliseconds(() => tenon("start"));
    const { pid, plugins } = JSON.parse(await tenon("status", "--json"));
    const pids = [pid, ...plugins.flatMap((plugin) => plugin.pid ?? [])];
    const mib = pids.reduce((sum, each) => sum + residentMiB(each), 0);
    strictEqual((await tenon("tools")).match(/^echo\d+\.echo /gm)?.length ?? 0, count);
    await tenon("stop");
    return { ms, mib };
  });
  return Object.entries({ ms: "ms to ready", mib: "resident MiB of all processes" }).map(([key, unit]) => ({
    name: `50 plugins on demand / none, ${unit}`,
    ratio: report(
      unit,
      Object.keys(homes),
      samples.map((each) => each.map((sample) => sample[key])),
    ),
    atMost: 1.5,
  }));
}

printTargets([await manyTools(), await idleMemory(), await commandLine(), ...(await timeToReady())]);
