import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect as connectHttp2, createServer as createHttp2Server } from "node:http2";
import { connect as connectTcp, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { TokenService } from "#gen/tokens";
import { Code, connect } from "#sdk";
import { proxyVariableFor } from "#sdk/wire/target";
import { ROOT, TestBroker } from "../../support/broker.js";
import { needs } from "../../support/toolchains.js";

const run = promisify(execFile);

const PYTHON = `
from tenon_sdk import Client, TenonError
try:
    with Client() as client:
        client.list_tools()
    print("served")
except TenonError as error:
    print(error.message)
`;

const broker = new TestBroker({ args: ["--listen", "127.0.0.1:0"] });
/** What the proxy was asked to connect to. It refuses, and connects to nothing. */
const tunnels: string[] = [];
const proxy = createHttpServer().on("connect", ({ url }, socket) => {
  tunnels.push(url);
  socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
});
let env: Record<string, string>;

beforeAll(async () => {
  await Promise.all([broker.start(), once(proxy.listen(0, "127.0.0.1"), "listening")]);
  const url = `http://127.0.0.1:${proxy.address().port}`;
  env = {
    TENON_ADDRESS: (await broker.admin.getStatus({})).listenAddress,
    TENON_TOKEN: (await broker.stub(TokenService).createToken({ name: "far" })).value,
    ...{ grpc_proxy: "", https_proxy: url, HTTPS_PROXY: url, no_grpc_proxy: "", no_proxy: "", NO_PROXY: "" },
  };
});
afterAll(async () => {
  proxy.close();
  await broker.close();
});

/** A server whose machine vanishes at the first request: nothing passes any more, and nothing is closed. */
async function startVanishingServer() {
  const sockets = [];
  const server = createHttp2Server().listen(0, "127.0.0.1");
  const link = createServer((near) => {
    const far = connectTcp(server.address().port, "127.0.0.1");
    sockets.push(...[near, far].map((socket) => socket.on("error", () => {})));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await Promise.all([once(server, "listening"), once(link, "listening")]);
  const vanished = once(server, "stream").then(([stream]) => {
    stream.on("error", () => {});
    for (const socket of sockets) socket.unpipe().pause();
  });
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    link.close();
    server.close();
  });
  return { address: `127.0.0.1:${link.address().port}`, vanished };
}

test("the TypeScript SDK and the CLI reach a daemon on this machine directly, whatever https_proxy says", async () => {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const port = env.TENON_ADDRESS.split(":")[1];
  for (const address of [`127.0.0.1:${port}`, `localhost:${port}`, `dns:///127.0.0.1:${port}`]) {
    const client = connect({ address });
    expect(await client.listTools().finally(() => client.close())).toEqual([]);
  }
  expect(await broker.cli(["tools"], { env })).toMatchObject({ code: 0 });
  expect(tunnels).toEqual([]);
  for (const address of ["tls://[::1]:1", "tls://LOCALHOST:1", "ipv4:127.8.0.1:1", "unix:///a"])
    expect(proxyVariableFor(address)).toBeUndefined();
  for (const address of ["127.0.0.1.example:1", "tls://localhost.example:1", "[::2]:1"])
    expect(proxyVariableFor(address)).toBe("https_proxy");
});

test("another host is reached through the proxy, and the CLI names that when it fails", async () => {
  const { stderr } = await broker.cli(["tools", "--address", "tls://broker.invalid:7420"], { env });
  expect(stderr).toContain("through the proxy in https_proxy");
  expect(new Set(tunnels.splice(0))).toEqual(new Set(["broker.invalid:7420"]));
});

test("the daemon answers pings however often they come", async () => {
  const session = connectHttp2(`http://${env.TENON_ADDRESS}`);
  onTestFinished(() => session.destroy());
  await once(session, "connect");
  // A server that polices pings sends GOAWAY at the third.
  for (let count = 0; count < 10; count++) await promisify(session.ping.bind(session))();
  expect([session.closed, session.destroyed]).toEqual([false, false]);
});

test("the TypeScript SDK's wait for a daemon that has vanished ends", async () => {
  const { address, vanished } = await startVanishingServer();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const client = connect({ address });
  onTestFinished(() => client.close());
  const outcome = client.listTools().catch((error) => error);
  await vanished;
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await outcome).toMatchObject({ code: Code.Unavailable, mayHaveRun: true });
});

test("the Python and Go SDKs go direct too, and their waits end", {
  ...needs("python3", "go"),
  timeout: 600_000,
}, async () => {
  const remote = join(broker.dir, "remote");
  await run("make", ["--directory", ROOT, ".tools/python/installed.txt"]);
  await run("go", ["build", "-o", remote, "./testdata/remote"], { cwd: join(ROOT, "sdk-go") });
  const programs = [[join(ROOT, ".tools/python/bin/python"), "-c", PYTHON], [remote]];
  const outputs = programs.map(async ([program, ...args]) => {
    const ask = async (TENON_ADDRESS) => {
      const all = { ...broker.env, ...env, TENON_ADDRESS, PYTHONPATH: join(ROOT, "sdk-py/src") };
      return (await run(program, args, { env: all, timeout: 180_000 })).stdout.trim();
    };
    return [await ask(env.TENON_ADDRESS), await ask((await startVanishingServer()).address)];
  });
  const expected = ["served", expect.stringMatching(/ping|keepalive/i)];
  expect(await Promise.all(outputs)).toEqual([expected, expected]);
  expect(tunnels).toEqual([]);
});
