// Large calls from a client that is far away, by today's SDK and daemon and by the first release's.
import { strictEqual } from "node:assert/strict";
import { connect } from "#sdk";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import buildReleases from "../../released/build.js";
import { importFrom, RELEASES } from "../../released/releases.js";
import { delayedPort } from "../../support/delay.js";
import { freePort } from "../../support/free-port.js";
import { inRounds, median, printTable, printTargets, withRange } from "../harness.js";

const ROUND_TRIP_MS = 50;
const ROUNDS = 3;
const input = { id: 1, tags: [], text: "x".repeat(8_000_000) };

async function clientOf(dial: typeof connect, command?: string) {
  const [tenon, port] = [scratchTenon(undefined, command), await freePort()];
  await tenon("start", "--plugins", "test/bench/plugins", "--listen", `127.0.0.1:${port}`);
  const far = await delayedPort(port, ROUND_TRIP_MS);
  return dial({ address: `127.0.0.1:${far.port}`, token: (await tenon("token", "create", "bench")).trim() });
}

buildReleases();
const [release] = RELEASES;
const clients = {
  today: await clientOf(connect),
  "the first release": await clientOf(
    (await importFrom(release, "sdk-ts/dist/index.js")).connect,
    release.command,
  ),
};
const samples = await inRounds(
  Object.values(clients),
  async (client) => {
    const start = performance.now();
    strictEqual((await client.call("echo.echo", input)).text, input.text);
    return performance.now() - start;
  },
  ROUNDS,
);
printTable([
  [`An echo of 8 MB, ${ROUND_TRIP_MS} ms away`, "ms"],
  ...Object.keys(clients).map((name, index) => [name, withRange(samples[index])]),
]);
printTargets([
  { name: "MB/s: today / the first release", ratio: median(samples[1]) / median(samples[0]), atLeast: 5 },
]);
process.exit();
