// Two paths that are close in speed, compared on the 100-byte echo.
import { join } from "node:path";
import { inRounds, median, printTable, withRange } from "../harness.js";
import { type Driver, startDriver } from "./driver.js";
import { inputOf } from "./input.js";

const IN_FLIGHT = 64;
/** Many short rounds spread a machine's slow moments most evenly. */
const ROUNDS = 201;
const SECONDS = 0.04;
const WARM_UP_SECONDS = 2;
const input = inputOf(100);

export function nodeDriver(client: string, target: string, env: Record<string, string>): Driver {
  const script = join(import.meta.dirname, "node-driver.ts");
  return startDriver([process.execPath, ...process.execArgv, script, client, target], env);
}

async function sample(driver: Driver): Promise<{ latencyUs: number; callsPerSecond: number }> {
  const alone = await driver.run({ input, inFlight: 1, seconds: SECONDS });
  const loaded = await driver.run({ input, inFlight: IN_FLIGHT, seconds: SECONDS });
  return { latencyUs: median(alone.latenciesUs), callsPerSecond: loaded.latenciesUs.length / loaded.seconds };
}

/** Prints the figures of both, and gives the ratios of the first to the second. */
export async function compare(
  pair: Record<string, Driver>,
  rounds = ROUNDS,
): Promise<{ latency: number; calls: number }> {
  const drivers = Object.values(pair);
  for (const driver of drivers) await driver.run({ input, inFlight: IN_FLIGHT, seconds: WARM_UP_SECONDS });
  const samples = await inRounds(drivers, sample, rounds);
  console.log();
  printTable([
    [`Medians of ${rounds} rounds`, "median µs, one at a time", `calls/s, ${IN_FLIGHT} in flight`],
    ...Object.keys(pair).map((name, index) => [
      name,
      ...["latencyUs", "callsPerSecond"].map((key) => withRange(samples[index].map((each) => each[key]))),
    ]),
  ]);
  // The two samples of a round are neighbours in time, so their ratio is steadier than that of the medians.
  const [first, second] = samples;
  const ratioOf = (key: string): number => median(first.map((each, round) => each[key] / second[round][key]));
  return { latency: ratioOf("latencyUs"), calls: ratioOf("callsPerSecond") };
}
