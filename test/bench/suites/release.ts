// Small calls through today's daemon and through the last release's, with the same client and plugin.
import { join } from "node:path";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import buildReleases from "../../released/build.js";
import { RELEASES, TODAYS_COMMAND } from "../../released/releases.js";
import { inRounds, median, printTable, printTargets, withRange } from "../harness.js";
import { type Driver, startDriver } from "../peers/driver.js";
import { inputOf } from "../peers/input.js";

const IN_FLIGHT = 64;
/** Many short rounds spread a machine's slow moments most evenly. */
const ROUNDS = 201;
const SECONDS = 0.04;
const WARM_UP_SECONDS = 2;
const CLIENTS = { sdk: "SDK", unary: "CallTool" };
const input = inputOf(100);

async function driversOf(command: string | undefined): Promise<Driver[]> {
  const tenon = scratchTenon(undefined, command);
  await tenon("start", "--plugins", "test/bench/plugins");
  const env = {
    TENON_ADDRESS: (await tenon("address")).trim(),
    TENON_TOKEN: (await tenon("token", "create", "bench")).trim(),
  };
  const script = [
    process.execPath,
    ...process.execArgv,
    join(import.meta.dirname, "../peers/node-driver.ts"),
  ];
  return Object.keys(CLIENTS).map((client) => startDriver([...script, client, "echo.echo"], env));
}

async function sample(driver: Driver): Promise<{ latencyUs: number; callsPerSecond: number }> {
  const alone = await driver.run({ input, inFlight: 1, seconds: SECONDS });
  const loaded = await driver.run({ input, inFlight: IN_FLIGHT, seconds: SECONDS });
  return { latencyUs: median(alone.latenciesUs), callsPerSecond: loaded.latenciesUs.length / loaded.seconds };
}

buildReleases();
const [today, released] = [await driversOf(TODAYS_COMMAND), await driversOf(RELEASES.at(-1)?.command)];
const rows = [["", "median µs, one at a time", `calls/s, ${IN_FLIGHT} in flight`]];
const targets = [];
for (const [index, client] of Object.values(CLIENTS).entries()) {
  const pair = [today[index], released[index]];
  for (const driver of pair) await driver.run({ input, inFlight: IN_FLIGHT, seconds: WARM_UP_SECONDS });
  const [ours, theirs] = await inRounds(pair, sample, ROUNDS);
  for (const [name, samples] of Object.entries({ today: ours, release: theirs })) {
    const [latencies, rates] = ["latencyUs", "callsPerSecond"].map((key) => samples.map((each) => each[key]));
    rows.push([`${client}, ${name}`, withRange(latencies), withRange(rates)]);
  }
  // The two samples of a round are neighbours in time, so their ratio is steadier than that of the medians.
  const ratioOf = (key: string): number => median(ours.map((each, round) => each[key] / theirs[round][key]));
  targets.push(
    { name: `${client} calls/s: today / release`, ratio: ratioOf("callsPerSecond"), atLeast: 0.95 },
    { name: `${client} latency: today / release`, ratio: ratioOf("latencyUs"), atMost: 1.05 },
  );
}
await Promise.all([...today, ...released].map((driver) => driver.stop()));

console.log(`\nEcho of 100 bytes\nMedians of ${ROUNDS} rounds, with the lowest and highest in brackets.`);
printTable(rows);
printTargets(targets);
