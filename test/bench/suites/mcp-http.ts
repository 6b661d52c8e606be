// Tenon's /mcp against mcp-proxy. Each takes HTTP and passes the call to a child process.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchTenon } from "../../../scripts/scratch-home.js";
import { compare } from "../harness.js";
import { type CallTool, LeanClient } from "../peers/mcp-http-client.js";

const PROXY = "mcp-proxy@6.7.19";
const BYTES = 100;
const frame = { id: 42, tags: ["red", "green"], text: "" };
const input = { ...frame, text: "x".repeat(BYTES - JSON.stringify(frame).length) };

const root = resolve(import.meta.dirname, "../../..");
const prefix = join(root, ".tools/bench-mcp-proxy");
execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", prefix, PROXY], {
  stdio: "inherit",
});

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function onceUp(client: LeanClient, tries = 100): Promise<CallTool> {
  try {
    return await client.inSession();
  } catch (error) {
    if (tries === 0) throw error;
    return sleep(200).then(() => onceUp(client, tries - 1));
  }
}

const port = await freePort();
const echo = [process.execPath, "--import", "tsx", join(root, "test/bench/peers/mcp-echo.ts")];
const proxy = spawn(
  join(prefix, "node_modules/.bin/mcp-proxy"),
  ["--host", "127.0.0.1", "--port", String(port), "--", ...echo],
  { cwd: root, stdio: ["ignore", "ignore", "inherit"] },
);
process.once("exit", () => proxy.kill());

const tenon = scratchTenon();
const started = await tenon("start", "--plugins", "test/bench/plugins", "--mcp-listen", "127.0.0.1:0");
const token = (await tenon("token", "create", "bench")).trim();
const ours = new LeanClient(/http:\S+/.exec(started)?.[0] ?? "", { authorization: `Bearer ${token}` });
const theirs = new LeanClient(`http://127.0.0.1:${port}/mcp`);

const contenders = {
  [`${PROXY}, 2025 session`]: await onceUp(theirs),
  "Tenon, 2025 session": await ours.inSession(),
  "Tenon, 2026-07-28": ours.stateless(),
};
await compare(
  `Echo of a ${BYTES}-byte object over MCP's Streamable HTTP`,
  Object.entries(contenders).map(([name, call]) => ({ name, call: () => call("echo__echo", input) })),
  input,
);

await Promise.all([ours.close(), theirs.close()]);
proxy.kill();
await tenon("stop");
