// Typed methods beside CallTool, POST /tools/ID beside MCP over HTTP, and what typed methods cost while unused.
import { scratchTenon } from "../../../scripts/scratch-home.js";
import buildReleases from "../../released/build.js";
import { RELEASES, TODAYS_COMMAND } from "../../released/releases.js";
import { residentMiB } from "../daemon.js";
import { inRounds, median, printTable, printTargets, type Target, withRange } from "../harness.js";
import { compare, nodeDriver } from "../peers/pairs.js";

const PLUGINS = ["--plugins", "test/bench/plugins"];

async function calls(): Promise<Target[]> {
  const tenon = scratchTenon();
  await tenon("start", ...PLUGINS, "--http-listen", "127.0.0.1:0");
  const url = JSON.parse(await tenon("status", "--json")).http_url;
  const env = {
    TENON_ADDRESS: (await tenon("address")).trim(),
    TENON_TOKEN: (await tenon("token", "create", "bench")).trim(),
  };
  const grpc = {
    "Typed method": nodeDriver("typed", "", env),
    CallTool: nodeDriver("unary", "echo.echo", env),
  };
  const http = {
    "POST /tools/ID": nodeDriver("post", `${url}/tools/echo.echo`, env),
    "MCP over HTTP, 2025": nodeDriver("session", `${url}/mcp`, env),
  };
  const [{ latency }, { calls }] = [await compare(grpc), await compare(http)];
  await Promise.all(Object.values({ ...grpc, ...http }).map((driver) => driver.stop()));
  await tenon("stop");
  return [
    { name: "Latency: typed method / CallTool", ratio: latency, atMost: 1.25 },
    { name: "Calls/s: POST / MCP over HTTP", ratio: calls, atLeast: 1 },
  ];
}

/** The first release has no typed methods. */
async function manyTools(): Promise<Target[]> {
  buildReleases();
  const config = { plugins: { echo: { config: { tools: 10_000 } } } };
  const homes = [TODAYS_COMMAND, RELEASES[0].command].map((command) => scratchTenon(config, command));
  const samples = await inRounds(
    homes,
    async (tenon) => {
      const start = performance.now();
      await tenon("start", ...PLUGINS);
      const ms = performance.now() - start;
      const miB = residentMiB(JSON.parse(await tenon("status", "--json")).pid);
      await tenon("stop");
      return { ms, miB };
    },
    3,
  );
  const [today, released] = samples.map((each) => [each.map(({ ms }) => ms), each.map(({ miB }) => miB)]);
  console.log();
  printTable([
    ["10,000 tools", "ms to ready", "resident MiB"],
    ["Today", ...today.map(withRange)],
    ["The first release", ...released.map(withRange)],
  ]);
  return ["Start", "Memory"].map((name, index) => ({
    name: `${name} with 10,000 tools: today / first release`,
    ratio: median(today[index]) / median(released[index]),
    atMost: 1.1,
  }));
}

printTargets([...(await calls()), ...(await manyTools())]);
