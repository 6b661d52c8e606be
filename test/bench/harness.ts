const ROUNDS = 5;
const SAMPLE_MS = 1000;

/** Each contender's samples, after one that warms it up. */
export async function inRounds<Subject, Result>(
  contenders: readonly Subject[],
  measure: (contender: Subject) => Promise<Result>,
  rounds = ROUNDS,
): Promise<Result[][]> {
  const results = contenders.map((contender) => ({ contender, samples: [] as Result[] }));
  for (const contender of contenders) await measure(contender);
  for (let round = 0; round < rounds; round++) {
    // Each round begins with another contender, so that a drift in the machine's speed falls on all alike.
    const first = round % results.length;
    for (const { contender, samples } of [...results.slice(first), ...results.slice(0, first)]) {
      samples.push(await measure(contender));
    }
  }
  return results.map(({ samples }) => samples);
}

export async function medianLatencyUs(call: () => Promise<unknown>): Promise<number> {
  const latenciesMs: number[] = [];
  const end = performance.now() + SAMPLE_MS;
  for (let start = performance.now(); start < end; start = performance.now()) {
    await call();
    latenciesMs.push(performance.now() - start);
  }
  return median(latenciesMs) * 1000;
}

export function median(values: readonly number[]): number {
  return percentile(values, 50);
}

export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length * percent) / 100)] ?? Number.NaN;
}

export function whole(value: number): string {
  return Math.round(value).toLocaleString("en");
}

/** The median, with the lowest and highest in brackets. */
export function withRange(values: readonly number[]): string {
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

export interface Target {
  readonly name: string;
  readonly ratio: number;
  readonly atLeast?: number;
  readonly atMost?: number;
}

export function printTargets(targets: readonly Target[]): void {
  console.log();
  printTable([
    ["", "ratio", "target", ""],
    ...targets.map(({ name, ratio, atLeast = 0, atMost = Infinity }) => [
      name,
      ratio.toPrecision(3),
      atLeast ? `≥ ${atLeast}` : `≤ ${atMost}`,
      ratio >= atLeast && ratio <= atMost ? "met" : "missed",
    ]),
  ]);
}
