// The floor for Tenon's design: three Node processes that pass raw buffers over two grpc-js streams, and check nothing.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, credentials, Server, ServerCredentials } from "@grpc/grpc-js";
import { CHANNEL_OPTIONS } from "#sdk/wire/method";

const OPTIONS = { ...CHANNEL_OPTIONS, "grpc.max_receive_message_length": -1 };
const same = (bytes: Buffer): Buffer => bytes;

function open(address: string, role: string) {
  const client = new Client(address, credentials.createInsecure(), OPTIONS);
  return client.makeBidiStreamRequest(`/bench.Relay/${role}`, same, same);
}

/** Answers come in the order of their calls. */
export async function startRelay(): Promise<(bytes: Buffer) => Promise<Buffer>> {
  const folder = mkdtempSync(join(tmpdir(), "tenon-relay-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const address = `unix://${folder}/relay.sock`;
  const relay = fork(import.meta.filename, ["relay", address]);
  await once(relay, "message");
  fork(import.meta.filename, ["echo", address]);
  await once(relay, "message");
  const waiting: ((bytes: Buffer) => void)[] = [];
  const stream = open(address, "Client").on("data", (bytes) => waiting.shift()?.(bytes));
  return (bytes) =>
    new Promise((resolve) => {
      waiting.push(resolve);
      stream.write(bytes);
    });
}

async function relay(address: string): Promise<void> {
  const server = new Server(OPTIONS);
  const streams = {};
  for (const [role, other] of [
    ["Client", "Echo"],
    ["Echo", "Client"],
  ]) {
    const serve = (stream) => {
      streams[role] = stream.on("data", (bytes) => streams[other].write(bytes));
      process.send?.("attached");
    };
    server.register(`/bench.Relay/${role}`, serve, same, same, "bidi");
  }
  await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());
  process.send?.("listening");
}

function echo(address: string): void {
  const stream = open(address, "Echo");
  stream.on("data", (bytes) => stream.write(bytes)).on("error", () => process.exit());
}

const [, script, role, address = ""] = process.argv;
if (script === import.meta.filename) {
  process.once("disconnect", () => process.exit());
  await (role === "relay" ? relay : echo)(address);
}
