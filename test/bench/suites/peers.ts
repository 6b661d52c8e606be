// Tenon beside other hosts, all echoing the same objects.
import { deepStrictEqual } from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { inRounds, median, percentile, printTable, printTargets, whole, withRange } from "../harness.js";
import { barChart } from "../peers/chart.js";
import { type Contender, NAMES, prepare } from "../peers/contenders.js";
import { type Driver, startDriver } from "../peers/driver.js";
import { inputOf } from "../peers/input.js";

const SIZES = [
  // The targets go by this one, and many short rounds spread a machine's slow moments most evenly.
  { size: "100 bytes", bytes: 100, rounds: 15, seconds: 0.4 },
  { size: "16 kB", bytes: 16_000, rounds: 5, seconds: 0.5 },
  { size: "1 MB", bytes: 1_000_000, rounds: 5, seconds: 0.5 },
];
const IN_FLIGHT = 64;
const WARM_UP_SECONDS = 3;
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
      NAMES[contender],
      withRange(valuesOf(results, contender, "medianUs")),
      whole(median(valuesOf(results, contender, "tailUs"))),
      withRange(valuesOf(results, contender, "callsPerSecond")),
      whole(median(valuesOf(results, contender, "loadedTailUs"))),
    ]),
  ]);
}

function judge(results: Results): void {
  const against = (measure: keyof Sample, label: string) => (ours: Contender, theirs: Contender) => ({
    name: `${label}: ${NAMES[ours]} / ${NAMES[theirs]}`,
    ratio: median(valuesOf(results, ours, measure)) / median(valuesOf(results, theirs, measure)),
  });
  const [speed, latency] = [against("callsPerSecond", "Calls/s"), against("medianUs", "Latency")];
  const targets = [
    { ...speed("typescript", "goPlugin"), atLeast: 1.25 },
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
  ];
  printTargets(targets.filter(({ ratio }) => !Number.isNaN(ratio)));
}

const { commands, env } = await prepare(scratchTenon());
const contenders = (Object.keys(NAMES) as Contender[]).filter((contender) => commands[contender]);
const drivers = contenders.map((contender) => startDriver(commands[contender] ?? [], env));
for (const driver of drivers)
  await driver.run({ input: inputOf(100), inFlight: IN_FLIGHT, seconds: WARM_UP_SECONDS });
const panels = [];
for (const { size, bytes, rounds, seconds } of SIZES) {
  const input = inputOf(bytes);
  const samples = await inRounds(drivers, (driver) => sample(driver, input, seconds), rounds);
  const results: Results = new Map(contenders.map((contender, index) => [contender, samples[index] ?? []]));
  print(size, rounds, results);
  if (panels.length === 0) judge(results);
  const values = contenders.map((contender) => median(valuesOf(results, contender, "callsPerSecond")));
  panels.push({ title: size, values });
}
await Promise.all(drivers.map((driver) => driver.stop()));

const names = contenders.map((contender) => NAMES[contender]);
writeFileSync(CHART, barChart(`Calls a second, with ${IN_FLIGHT} in flight`, names, panels));
console.log(`\nThe chart is in ${CHART}.`);
