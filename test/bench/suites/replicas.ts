// A CPU-bound Python tool with one replica and with two, each under a daemon of its own.
import { deepStrictEqual } from "node:assert/strict";
import { join } from "node:path";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { missingTools } from "../../../scripts/toolchains.js";
import { type Daemon, startDaemon } from "../daemon.js";
import { inRounds, median, printTable, printTargets, withRange } from "../harness.js";

const COUNTS = [1, 2];
const IN_FLIGHT = 4;
const SAMPLE_MS = 2000;

async function callsPerSecond({ client }: Daemon): Promise<number> {
  const start = performance.now();
  let calls = 0;
  const caller = async (): Promise<void> => {
    for (; performance.now() < start + SAMPLE_MS; calls++) {
      deepStrictEqual(await client.call("primes.count", { below: 30_000 }), { primes: 3245 });
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, caller));
  return (calls * 1000) / (performance.now() - start);
}

async function measure(): Promise<number[][]> {
  const folder = join(import.meta.dirname, "../replicas");
  const daemons: Daemon[] = [];
  for (const replicas of COUNTS) {
    daemons.push(
      await startDaemon(scratchTenon({ plugin_dirs: [folder], plugins: { primes: { replicas } } })),
    );
  }
  const results = await inRounds(daemons, callsPerSecond);
  for (const daemon of daemons) await daemon.stop();
  return results;
}

const missing = missingTools("python3");
if (missing) console.log(`Skipping the replicas suite, which needs ${missing}: not installed.`);
else {
  const results = await measure();
  const ratios = results.map((samples) => median(samples) / median(results[0] ?? []));
  console.log("\nA CPU-bound Python tool\nMedians, with the lowest and highest in brackets.");
  printTable([
    ["replicas", `calls/s, ${IN_FLIGHT} in flight`, "ratio"],
    ...results.map((samples, index) => [
      `${COUNTS[index]}`,
      withRange(samples),
      ratios[index]?.toFixed(2) ?? "",
    ]),
  ]);
  printTargets([{ name: "Two replicas against one", ratio: ratios[1] ?? 0, atLeast: 1.6 }]);
}
