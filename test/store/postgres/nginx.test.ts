import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { MemoryService } from "#gen/memory";
import { OperationService } from "#gen/operations";
import { TokenService } from "#gen/tokens";
import { ToolService } from "#gen/tools";
import { Channel } from "#sdk/wire/channel";
import { connect as connectTo } from "../../../broker/store/postgres/connect.js";
import { begin } from "../../jobs/workflows/support.js";
import { TestBroker } from "../../support/broker.js";
import { note } from "../../support/memory.js";
import { SERVERS_PATH } from "../../support/postgres.js";
import { needs } from "../../support/toolchains.js";

const PLUGIN = `
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { definePlugin, tool } from "tenon-sdk";

async function mark({ file, line }) {
  appendFileSync(file, line + "\\n");
  await sleep(20);
  return { line };
}
export default definePlugin({
  name: "lab",
  version: "1.0.0",
  tools: {
    mark: tool({ idempotent: true, run: mark }),
    pid: tool({ run: () => ({ pid: process.pid }) }),
  },
});`;

const options = { files: { "plugins/lab_plugin.js": PLUGIN }, args: ["--listen", "127.0.0.1:0"] };
const first = new TestBroker({ ...options, ownProcess: true });
const second = new TestBroker({ ...options, env: { TENON_DATABASE: first.database } });
const channels = [];
let nginx: ChildProcess;
let address: string;
let client: Channel;

async function freeAddress() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

/** nginx sends each request to the broker that did not get the last. */
async function connect(name) {
  const { value } = await first.stub(TokenService).createToken({ name });
  const channel = new Channel(address, { token: value });
  channels.push(channel);
  const pid = async () => (await channel.stub(ToolService).callTool({ tool: "lab.pid" })).outputJson;
  await vi.waitFor(async () => expect(await pid()).not.toBe(await pid()), 30_000);
  return channel;
}

beforeAll(async () => {
  await Promise.all([first.start(), second.start()]);
  address = await freeAddress();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${use};`,
  );
  const config = readFileSync(new URL("nginx.conf", import.meta.url), "utf8")
    .replace("127.0.0.1:7000", address)
    .replace("127.0.0.1:7001", (await first.admin.getStatus({})).listenAddress)
    .replace("127.0.0.1:7002", (await second.admin.getStatus({})).listenAddress)
    .replace("http {", `http { access_log off; ${temporary.join(" ")}`);
  writeFileSync(join(first.dir, "nginx.conf"), config);
  // As root it would look for the group "nobody", which not every system has.
  const globals = `daemon off; master_process off; pid nginx.pid; ${process.getuid() === 0 ? "user root;" : ""}`;
  nginx = spawn("nginx", ["-p", first.dir, "-c", "nginx.conf", "-e", "stderr", "-g", globals], {
    env: { PATH: SERVERS_PATH },
    stdio: ["ignore", "ignore", "pipe"],
  });
  nginx.stderr.on("data", (line) => line.includes("[emerg]") && console.error(String(line)));
  await once(nginx, "spawn");
  client = await connect("client");
});

afterAll(async () => {
  for (const channel of channels) channel.close();
  nginx?.kill("SIGKILL");
  await Promise.all([first.close(), second.close()]);
});

test("a memory written through one broker is found through the other", needs("nginx"), async () => {
  const memory = client.stub(MemoryService);
  const { ids } = await memory.writeMemories({ records: [note("quince")] });
  for (const _ of [first, second])
    expect((await memory.searchMemories({ query: "quince" })).results).toMatchObject([
      { memory: { id: ids[0] } },
    ]);
});

test("a token revoked on one broker is refused by both", needs("nginx"), async () => {
  const tools = (await connect("brief")).stub(ToolService);
  await first.stub(TokenService).revokeTokens({ idOrName: "brief" });
  const reason = () => tools.listTools({}).catch((error) => error.reason);
  await expect.poll(async () => [await reason(), await reason()]).toEqual(["BAD_TOKEN", "BAD_TOKEN"]);
});

test("when a broker is killed during 200 runs, all end, and no finished step runs twice", {
  ...needs("nginx"),
  timeout: 120_000,
}, async () => {
  const file = join(first.dir, "marks");
  writeFileSync(file, "");
  const marks = () => readFileSync(file, "utf8").split("\n").filter(Boolean);
  const steps = ["a", "b", "c"].map((id, index, all) => ({
    id,
    tool: "lab.mark",
    input: { file, line: `{{ inputs.n }} ${id}` },
    depends_on: all.slice(0, index),
  }));
  const ids = await Promise.all(
    Array.from({ length: 200 }, (_, n) => begin(client, steps, JSON.stringify({ n }))),
  );
  await expect.poll(() => marks().length).toBeGreaterThan(100);

  // Frozen, it finishes nothing between the look at what has finished and its death.
  first.daemon.kill("SIGSTOP");
  const db = connectTo(first.database, 1);
  const finished = await db("operations").where({ kind: "tool", state: "succeeded" }).pluck("output");
  await first.stop("SIGKILL");
  await db.destroy();
  expect(finished.length).toBeGreaterThan(0);
  expect(finished.length).toBeLessThan(600);

  const operations = client.stub(OperationService);
  await expect.poll(() => operations.listOperations({ pageSize: 1 })).toBeDefined();
  const runs = [];
  for (const id of ids) runs.push(await operations.waitOperation({ id }));
  expect(runs.map(({ outputJson }) => outputJson)).toEqual(ids.map((_, n) => `{"line":"${n} c"}`));
  expect(runs.some(({ attempts }) => attempts === 2)).toBe(true);
  const made = marks();
  expect(new Set(made).size).toBe(600);
  for (const output of finished)
    expect(made.filter((line) => line === JSON.parse(output).line)).toHaveLength(1);
});
