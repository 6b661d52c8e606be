import { deepStrictEqual } from "node:assert/strict";

const ROUNDS = 5;
const SAMPLE_MS = 1000;
const IN_FLIGHT = 64;

export interface Contender {
  readonly name: string;
  /** Does the work once. */
  call(): Promise<unknown>;
}

interface Sample {
  readonly latencyUs: number;
  readonly callsPerSecond: number;
}

/** Measures contenders that all answer `expected`, and prints them with ratios to the first. */
export async function compare(title: string, contenders: Contender[], expected: unknown): Promise<void> {
  console.log(`\n${title}\nMedians of ${ROUNDS} rounds, with the lowest and highest in brackets.`);
  for (const contender of contenders) {
    deepStrictEqual(await contender.call(), expected, `${contender.name} gave a wrong answer`);
  }
  const results = await inRounds(contenders, sample);
  const baseline = results[0] ?? [];
  printTable([
    ["", "µs, one at a time", "ratio", `calls/s, ${IN_FLIGHT} in flight`, "ratio"],
    ...results.map((samples, index) => [
      contenders[index]?.name ?? "",
      ...cells("latencyUs", samples, baseline),
      ...cells("callsPerSecond", samples, baseline),
    ]),
  ]);
}

/** Each contender's samples, after one that warms it up. */
export async function inRounds<Subject, Result>(
  contenders: readonly Subject[],
  measure: (contender: Subject) => Promise<Result>,
): Promise<Result[][]> {
  const results = contenders.map((contender) => ({ contender, samples: [] as Result[] }));
  for (const contender of contenders) await measure(contender);
  for (let round = 0; round < ROUNDS; round++) {
    // Each round begins with another contender, so that a drift in the machine's speed falls on all alike.
    const first = round % results.length;
    for (const { contender, samples } of [...results.slice(first), ...results.slice(0, first)]) {
      samples.push(await measure(contender));
    }
  }
  return results.map(({ samples }) => samples);
}

async function sample(contender: Contender): Promise<Sample> {
  return {
    latencyUs: await medianLatencyUs(contender.call),
    callsPerSecond: await callsPerSecond(contender),
  };
}

export async function medianLatencyUs(call: Contender["call"]): Promise<number> {
  const latenciesMs: number[] = [];
  const end = performance.now() + SAMPLE_MS;
  for (let start = performance.now(); start < end; start = performance.now()) {
    await call();
    latenciesMs.push(performance.now() - start);
  }
  return median(latenciesMs) * 1000;
}

async function callsPerSecond({ call }: Contender): Promise<number> {
  const start = performance.now();
  let calls = 0;
  const caller = async (): Promise<void> => {
    for (; performance.now() < start + SAMPLE_MS; calls++) await call();
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, caller));
  return (calls * 1000) / (performance.now() - start);
}

export function median(values: readonly number[]): number {
  return percentile(values, 50);
}

export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length * percent) / 100)] ?? Number.NaN;
}

function cells(measure: keyof Sample, samples: Sample[], baseline: Sample[]): string[] {
  const values = samples.map((sample) => sample[measure]);
  const ratio = median(values) / median(baseline.map((sample) => sample[measure]));
  return [withRange(values), ratio.toFixed(2)];
}

/** The median, with the lowest and highest in brackets. */
export function withRange(values: readonly number[]): string {
  const whole = (value: number): string => Math.round(value).toLocaleString("en");
  const spread = `${whole(Math.min(...values))}–${whole(Math.max(...values))}`;
  return `${whole(median(values))} (${spread})`;
}

/** The first column is aligned left, and the others right. */
export function printTable(rows: readonly string[][]): void {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    const padded = row.map((cell, column) => (column ? cell.padStart(width(column)) : cell.padEnd(width(0))));
    console.log(padded.join("   "));
  }
}
