// Small calls through today's daemon and through the last release's, with the same client and plugin.
import { scratchTenon } from "../../../scripts/scratch-home.js";
import buildReleases from "../../released/build.js";
import { RELEASES, TODAYS_COMMAND } from "../../released/releases.js";
import { median, printTable, printTargets } from "../harness.js";
import type { Driver } from "../peers/driver.js";
import { compare, nodeDriver } from "../peers/pairs.js";

const CLIENTS = { sdk: "SDK", unary: "CallTool" };
/** Two starts of one daemon differ by a few hundredths, for as long as they run. */
const STARTS = 5;
const ROUNDS = 61;

async function start(command: string | undefined): Promise<{ drivers: Driver[]; stop(): Promise<void> }> {
  const tenon = scratchTenon(undefined, command);
  await tenon("start", "--plugins", "test/bench/plugins");
  const env = {
    TENON_ADDRESS: (await tenon("address")).trim(),
    TENON_TOKEN: (await tenon("token", "create", "bench")).trim(),
  };
  const drivers = Object.keys(CLIENTS).map((client) => nodeDriver(client, "echo.echo", env));
  return {
    drivers,
    async stop() {
      await Promise.all(drivers.map((driver) => driver.stop()));
      await tenon("stop");
    },
  };
}

buildReleases();
const results = Object.values(CLIENTS).map((client) => ({ client, calls: [], latency: [] }));
for (let count = 0; count < STARTS; count++) {
  const [today, released] = [await start(TODAYS_COMMAND), await start(RELEASES.at(-1)?.command)];
  for (const [index, { client, calls, latency }] of results.entries()) {
    const pair = {
      [`${client}, today`]: today.drivers[index],
      [`${client}, release`]: released.drivers[index],
    };
    const ratios = await compare(pair, ROUNDS);
    calls.push(ratios.calls);
    latency.push(ratios.latency);
  }
  await Promise.all([today.stop(), released.stop()]);
}
const listed = (ratios: number[]): string => ratios.map((ratio) => ratio.toFixed(3)).join(" ");
console.log();
printTable([
  ["Today / release, at each start", "calls/s", "latency"],
  ...results.map(({ client, calls, latency }) => [client, listed(calls), listed(latency)]),
]);
printTargets(
  results.flatMap(({ client, calls, latency }) => [
    { name: `${client} calls/s: today / release`, ratio: median(calls), atLeast: 0.95 },
    { name: `${client} latency: today / release`, ratio: median(latency), atMost: 1.05 },
  ]),
);
