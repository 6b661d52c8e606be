// Small calls through today's daemon and through the last release's, with the same client and plugin.
import { scratchTenon } from "../../../scripts/scratch-home.js";
import buildReleases from "../../released/build.js";
import { RELEASES, TODAYS_COMMAND } from "../../released/releases.js";
import { printTargets } from "../harness.js";
import type { Driver } from "../peers/driver.js";
import { compare, nodeDriver } from "../peers/pairs.js";

const CLIENTS = { sdk: "SDK", unary: "CallTool" };

async function driversOf(command: string | undefined): Promise<Driver[]> {
  const tenon = scratchTenon(undefined, command);
  await tenon("start", "--plugins", "test/bench/plugins");
  const env = {
    TENON_ADDRESS: (await tenon("address")).trim(),
    TENON_TOKEN: (await tenon("token", "create", "bench")).trim(),
  };
  return Object.keys(CLIENTS).map((client) => nodeDriver(client, "echo.echo", env));
}

buildReleases();
const [today, released] = [await driversOf(TODAYS_COMMAND), await driversOf(RELEASES.at(-1)?.command)];
const targets = [];
for (const [index, client] of Object.values(CLIENTS).entries()) {
  const { latency, calls } = await compare({
    [`${client}, today`]: today[index],
    [`${client}, release`]: released[index],
  });
  targets.push(
    { name: `${client} calls/s: today / release`, ratio: calls, atLeast: 0.95 },
    { name: `${client} latency: today / release`, ratio: latency, atMost: 1.05 },
  );
}
await Promise.all([...today, ...released].map((driver) => driver.stop()));
printTargets(targets);
