// Tenon beside other hosts, all echoing the same objects.
import { deepStrictEqual } from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import {
  inRounds,
  median,
  percentile,
  printTable,
  printTargets,
  type Target,
  whole,
  withRange,
} from "../harness.js";
import { barChart } from "../peers/chart.js";
import { BINARY_NAMES, type Contender, isChosen, NAMES, prepare } from "../peers/contenders.js";
import { type Driver, startDriver } from "../peers/driver.js";
import { binaryInputOf, inputOf } from "../peers/input.js";

const ALL_NAMES = { ...NAMES, ...BINARY_NAMES };
/** BENCH_SIZES="100 bytes,1 MB" measures only those. */
const GROUPS = [
  {
    names: NAMES,
    warmUp: inputOf(100),
    sizes: [
      // Most targets go by this one, and many short rounds spread a machine's slow moments most evenly.
      { size: "100 bytes", input: inputOf(100), rounds: 15, seconds: 0.25 },
      { size: "16 kB", input: inputOf(16_000), rounds: 5, seconds: 0.3 },
      { size: "1 MB", input: inputOf(1_000_000), rounds: 3, seconds: 0.4 },
    ],
  },
  {
    names: BINARY_NAMES,
    warmUp: binaryInputOf(100),
    sizes: [{ size: "1 MB of bytes", input: binaryInputOf(1_000_000), rounds: 7, seconds: 0.4 }],
  },
];
const IN_FLIGHT = 64;
const WARM_UP_SECONDS = 2;
/** Its compiler takes longer to settle. */
const JAVA_WARM_UP_SECONDS = 15;
/** ContextForge would take half a minute for each round of 64. */
const MAX_FORGE_LENGTH = 100_000;
const CHART = ".tools/bench/peers.svg";

interface Sample {
  readonly medianUs: number;
  readonly tailUs: number;
  readonly callsPerSecond: number;
  readonly loadedTailUs: number;
}

type Results = Map<Contender, Sample[]>;

async function sample(driver: Driver, input: object, seconds: number): Promise<Sample> {
  const alone = await driver.run({ input, inFlight: 1, seconds });
  const loaded = await driver.run({ input, inFlight: IN_FLIGHT, seconds });
  deepStrictEqual([alone.answer, loaded.answer], [input, input]);
  return {
    medianUs: median(alone.latenciesUs),
    tailUs: percentile(alone.latenciesUs, 99),
    callsPerSecond: loaded.latenciesUs.length / loaded.seconds,
    loadedTailUs: percentile(loaded.latenciesUs, 99),
  };
}

function valuesOf(results: Results, contender: Contender, measure: keyof Sample): number[] {
  return results.get(contender)?.map((sample) => sample[measure]) ?? [];
}

function print(size: string, rounds: number, results: Results): void {
  console.log(`\nEcho of ${size}\nMedians of ${rounds} rounds, with the lowest and highest in brackets.`);
  printTable([
    ["", "median µs, one at a time", "99th µs", `calls/s, ${IN_FLIGHT} in flight`, "99th µs"],
    ...[...results.keys()].map((contender) => [
      ALL_NAMES[contender],
      withRange(valuesOf(results, contender, "medianUs")),
      whole(median(valuesOf(results, contender, "tailUs"))),
      withRange(valuesOf(results, contender, "callsPerSecond")),
      whole(median(valuesOf(results, contender, "loadedTailUs"))),
    ]),
  ]);
}

function targetsAt(size: string, results: Results): Target[] {
  const against = (measure: keyof Sample, label: string) => (ours: Contender, theirs: Contender) => ({
    name: `${size}, ${label}: ${ALL_NAMES[ours]} / ${ALL_NAMES[theirs]}`,
    ratio: median(valuesOf(results, ours, measure)) / median(valuesOf(results, theirs, measure)),
  });
  const [speed, latency] = [against("callsPerSecond", "calls/s"), against("medianUs", "latency")];
  const targets: Record<string, Target[]> = {
    "100 bytes": [
      { ...speed("typescript", "goPlugin"), atLeast: 2 },
      { ...latency("typescript", "relay"), atMost: 1.3 },
      { ...speed("go", "typescript"), atLeast: 1 },
      { ...speed("rust", "typescript"), atLeast: 1 },
      { ...speed("java", "typescript"), atLeast: 1 },
      { ...speed("typescript", "release"), atLeast: 0.95 },
      { ...speed("typescript", "mcp1"), atLeast: 1.5 },
      { ...speed("typescript", "mcp2"), atLeast: 1.5 },
      { ...speed("pythonPlain", "mcpPlain"), atLeast: 3 },
      { ...speed("pythonAsync", "mcpAsync"), atLeast: 3 },
      { ...latency("typescript", "bare"), atMost: 1 },
      { ...latency("typescript", "proxy"), atMost: 0.125 },
      { ...latency("typescript", "proxySdk"), atMost: 0.125 },
      { ...latency("unary", "bare"), atMost: 2 },
      { ...speed("session", "proxy"), atLeast: 1.5 },
      { ...speed("stateless", "proxy"), atLeast: 1.5 },
      { ...speed("session", "forge"), atLeast: 1.5 },
    ],
    "1 MB": [{ ...speed("typescript", "release"), atLeast: 1.7 }],
    "1 MB of bytes": [{ ...latency("binary", "binaryRelay"), atMost: 1.5 }],
  };
  return targets[size]?.filter(({ ratio }) => !Number.isNaN(ratio)) ?? [];
}

const { commands, env } = await prepare(scratchTenon());
const [targets, panels] = [[], []];
const chosenOf = (names: object): Contender[] =>
  (Object.keys(names) as Contender[]).filter((contender) => commands[contender] && isChosen(contender));
for (const { names, warmUp, sizes } of GROUPS) {
  const drivers = new Map(
    chosenOf(names).map((contender) => [contender, startDriver(commands[contender] ?? [], env)]),
  );
  for (const [contender, driver] of drivers) {
    const seconds = contender === "java" ? JAVA_WARM_UP_SECONDS : WARM_UP_SECONDS;
    await driver.run({ input: warmUp, inFlight: IN_FLIGHT, seconds });
  }
  for (const { size, input, rounds, seconds } of sizes) {
    const contenders = [...drivers.keys()].filter(
      (it) => it !== "forge" || JSON.stringify(input).length < MAX_FORGE_LENGTH,
    );
    if (contenders.length === 0 || process.env.BENCH_SIZES?.split(",").includes(size) === false) continue;
    const samples = await inRounds(contenders, (it) => sample(drivers.get(it), input, seconds), rounds);
    const results: Results = new Map(contenders.map((contender, index) => [contender, samples[index] ?? []]));
    print(size, rounds, results);
    targets.push(...targetsAt(size, results));
    const values = [...drivers.keys()].map((contender) =>
      median(valuesOf(results, contender, "callsPerSecond")),
    );
    if (names === NAMES) panels.push({ title: size, values });
  }
  await Promise.all(Array.from(drivers.values(), (driver) => driver.stop()));
}
printTargets(targets);

const names = chosenOf(NAMES).map((contender) => ALL_NAMES[contender]);
writeFileSync(CHART, barChart(`Calls a second, with ${IN_FLIGHT} in flight`, names, panels));
console.log(`\nThe chart is in ${CHART}.`);
