// The floor that grpc-js sets: one hop to another process, no checks, and the same channel options as Tenon.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, credentials, type handleUnaryCall, Server, ServerCredentials } from "@grpc/grpc-js";
import { CHANNEL_OPTIONS } from "#sdk/wire/method";
import type { Echo } from "./driver.js";

const PATH = "/bench.Bare/Echo";
const encode = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
const decode = (bytes: Buffer): unknown => JSON.parse(bytes.toString());

export async function startBareEcho(): Promise<Echo> {
  const folder = mkdtempSync(join(tmpdir(), "tenon-bare-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const address = `unix://${folder}/echo.sock`;
  const server = fork(import.meta.filename, [address]);
  await once(server, "message");
  const client = new Client(address, credentials.createInsecure(), CHANNEL_OPTIONS);
  return (value) =>
    new Promise((resolve, reject) => {
      client.makeUnaryRequest(PATH, encode, decode, value, (error, answer) =>
        error ? reject(error) : resolve(answer),
      );
    });
}

async function serve(address: string): Promise<void> {
  const server = new Server(CHANNEL_OPTIONS);
  const echo: handleUnaryCall<unknown, unknown> = ({ request }, answer) => answer(null, request);
  server.register(PATH, echo, encode, decode, "unary");
  await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());
  process.once("disconnect", () => process.exit());
  process.send?.("listening");
}

const [, script, address] = process.argv;
if (script === import.meta.filename && address) await serve(address);
