import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished } from "vitest";
import { PluginProtocol } from "#gen/plugin";
import { methodDefinition } from "#sdk/wire/method";

/** Launches a plugin and plays the broker's side of Attach, to send what a real daemon never would. */
export async function attachTo([program, ...args]: string[], env: Record<string, string>) {
  const dir = mkdtempSync(join(tmpdir(), "tenon-attach-"));
  const address = `unix://${dir}/plugins.sock`;
  const server = new Server();
  const attached = new Promise((attach) => {
    server.addService({ attach: methodDefinition(PluginProtocol.method.attach) }, { attach });
  });
  await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());

  const child = spawn(program, args, { env: { ...env, TENON_ADDRESS: address, TENON_TOKEN: "token" } });
  const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  onTestFinished(() => {
    child.kill();
    server.forceShutdown();
    rmSync(dir, { recursive: true });
  });
  const stream = await Promise.race([
    attached,
    ended.then(([, , stderr]) => Promise.reject(new Error(`The plugin exited:\n${stderr}`))),
  ]);
  const received = [];
  stream.on("data", ({ messages }) => received.push(...messages));

  return {
    received,
    exited: ended.then(([[code], stdout]) => ({ code, stdout })),
    /** Sends one batch. */
    send: (...messages) => stream.write({ messages }),
    async answer(requestId: number) {
      const find = () => received.find(({ id, body }) => id === requestId && body.case !== "progress");
      await expect.poll(find).toBeDefined();
      return find().body;
    },
    end: () => stream.end(),
    vanish: () => server.forceShutdown(),
  };
}
