import { once } from "node:events";
import * as http2 from "node:http2";
import { connect as dial } from "node:net";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { Code } from "#sdk/errors";
import { planListeners } from "../../../broker/daemon/wiring/plans.js";
import { BAD_TOKEN, connect, holder, NOT_PERMITTED } from "../../policy/access/support.js";
import { prepareBroker, TestBroker } from "../../support/broker.js";
import { failureOf } from "../../support/failure.js";
import { rawPlugin } from "../../support/raw-plugins.js";

const MAX_CONNECTIONS = 4;
const configWith = (authentication_timeout = "5m") => ({
  limits: { max_connections: MAX_CONNECTIONS, authentication_timeout },
});
const broker = new TestBroker({
  args: ["--listen", "127.0.0.1:0"],
  files: rawPlugin("raw"),
  config: configWith(),
});
let address: string;
beforeAll(async () => {
  await broker.start();
  address = (await broker.admin.getStatus({})).listenAddress;
});
afterAll(() => broker.close());

function reconfigure(config: object) {
  broker.write({ "config.yaml": stringify(config) });
  return broker.admin.reloadConfig({});
}

async function remote(name) {
  const { value, revoke } = await holder(broker, name);
  return { value, revoke, ...connect(address, { token: value }) };
}

async function silentPeer() {
  const socket = dial(Number(address.split(":")[1]), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  const closed = new Promise((resolve) => socket.resume().once("close", resolve));
  await once(socket, "connect");
  return { closed };
}

function session() {
  const opened = http2.connect(`http://${address}`).on("error", () => {});
  onTestFinished(() => opened.destroy());
  return opened;
}

/** Sends the start of an RPC whose message is said to have `length` bytes. */
function begin(opened, path, { body = Buffer.alloc(0), length = body.length, headers = {} } = {}) {
  const stream = opened.request({
    ":method": "POST",
    ":path": path,
    "content-type": "application/grpc",
    ...headers,
  });
  const prefix = Buffer.from([Number("grpc-encoding" in headers), 0, 0, 0, 0]);
  prefix.writeUInt32BE(length, 1);
  stream.on("error", () => {}).write(Buffer.concat([prefix, body]));
  return stream;
}
const statusOf = async (stream) => Number((await once(stream, "response"))[0]["grpc-status"] ?? 0);

test("the port is logged and shown, and a token holder is served on it", async () => {
  expect(address).toMatch(/^127\.0\.0\.1:[1-9]\d*$/);
  expect(broker.log).toContainEqual(expect.objectContaining({ msg: "listening", address }));
  expect((await broker.cli(["status"])).stdout).toContain(address);
  const client = await remote("laptop");
  const large = { text: "x".repeat(1_000_000) };
  expect(await client.call("raw.echo", large)).toEqual(large);
  expect(await failureOf(connect(address, {}).call("raw.echo", large))).toMatchObject(BAD_TOKEN);
  const disguised = connect(address, { token: client.value, as: "other" });
  expect(await failureOf(disguised.call("raw.echo"))).toMatchObject(NOT_PERMITTED);
});

test("off loopback there is no plan without TLS or a proxy", () => {
  for (const listen of ["0.0.0.0:7421", "[::]:7421", "tools.example.com:7421"]) {
    expect(() => planListeners({ listen }, { listen: {}, tls: undefined })).toThrow(/not a loopback address/);
    expect(planListeners({ listen }, { listen: {}, tls: "proxy" }).remote).toMatchObject({ tls: undefined });
  }
  expect(() => planListeners({ listen: "7421" }, { listen: {}, tls: undefined })).toThrow(
    "--listen takes HOST:PORT",
  );
});

test("a port that is taken stops the start, and says so", async () => {
  const { code, stderr } = await prepareBroker().cli(["start", "--listen", address]);
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/Clients cannot be served on .*EADDRINUSE/);
});

test("without a token, a request is refused before its body comes", async () => {
  const stream = begin(session(), "/tenon.v1.ToolService/CallTool", { length: 10_000_000 });
  expect(await statusOf(stream)).toBe(Code.Unauthenticated);
});

test("health needs no token, and takes only few and small requests", async () => {
  const opened = session();
  const [CHECK, WATCH] = ["Check", "Watch"].map((name) => `/grpc.health.v1.Health/${name}`);
  const [answer] = await once(begin(opened, CHECK).end(), "data");
  expect([...answer.subarray(5)]).toEqual([8, 1]);
  expect(await statusOf(begin(opened, CHECK, { length: 2000 }))).toBe(Code.ResourceExhausted);
  const packed = { body: gzipSync(Buffer.alloc(100_000)), headers: { "grpc-encoding": "gzip" } };
  expect(await statusOf(begin(opened, CHECK, packed))).toBe(Code.ResourceExhausted);

  const other = session();
  const watches = Array.from({ length: 300 }, () => begin(other, WATCH).end());
  const statuses = await Promise.all(watches.map(statusOf));
  expect(statuses.filter((status) => status === 0)).toHaveLength(256);
  other.destroy();
  await expect.poll(() => statusOf(begin(session(), CHECK).end())).toBe(0);
});

test("connections without a token give way and run out of time, and a client's does neither", async () => {
  await reconfigure(configWith("2s"));
  onTestFinished(() => reconfigure(configWith()));
  const early = await remote("early");
  const watch = early.tools.watchTools({});
  await watch.next();
  const strangers = [];
  for (let count = 0; count < MAX_CONNECTIONS * 2; count++) strangers.push(await silentPeer());
  expect(await (await remote("late")).call("raw.echo", { a: 1 })).toEqual({ a: 1 });
  await Promise.all(strangers.map(({ closed }) => closed));
  await early.revoke();
  expect(await failureOf(watch)).toMatchObject(BAD_TOKEN);
});

test("clients fill the places, and a revoked one loses its own", async () => {
  const revokes = [];
  for (let index = 0; index < MAX_CONNECTIONS; index++) {
    const { value, revoke } = await holder(broker, `full-${index}`);
    const opened = session();
    const headers = { authorization: `Bearer ${value}` };
    expect(
      await statusOf(begin(opened, "/tenon.v1.ToolService/WatchTools", { headers }).end().resume()),
    ).toBe(0);
    revokes.push(revoke);
  }
  const extra = session();
  const heard = new Promise((resolve) =>
    extra.once("remoteSettings", () => resolve("greeted")).once("close", () => resolve("closed")),
  );
  expect(await heard).toBe("closed");
  await revokes[0]();
  expect(await (await remote("next")).call("raw.echo")).toEqual({});
});
