import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished } from "vitest";
import { PluginProtocol } from "#gen/plugin";
import { methodDefinition } from "#sdk/wire/method";
import { ROOT, writeFiles } from "../support/broker.js";

/** A plugin's source, from the keys of its definition. `mark` appends a word to a file. */
export function pluginSource(keys: string) {
  return `
    import { appendFileSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { definePlugin, tool } from "tenon-sdk";
    const mark = (word) => appendFileSync("marks", word + " ");
    export default definePlugin({ name: "p", version: "1.0.0", ${keys} });`;
}

/**
 * Launches the first of `files` under the real host, against a stand-in for the broker that lets a test
 * send what it likes, when it likes.
 */
export async function launch(files: Record<string, string>, { hosted = true, env = {} } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "tenon-sdk-"));
  writeFiles(dir, files);
  const address = `unix://${dir}/broker.sock`;
  const server = new Server();
  const batches = [];
  const attached = new Promise((resolve) => {
    const attach = (stream) =>
      resolve({ stream: stream.on("data", ({ messages }) => batches.push(messages)) });
    server.addService({ attach: methodDefinition(PluginProtocol.method.attach) }, { attach });
  });
  await promisify(server.bindAsync.bind(server))(address, ServerCredentials.createInsecure());

  const entry = join(dir, Object.keys(files)[0]);
  const child = spawn(process.execPath, hosted ? [join(ROOT, "dist/hosts/node/main.js"), entry] : [entry], {
    cwd: dir,
    env: { ...process.env, ...env, TENON_ADDRESS: address, TENON_TOKEN: "token" },
  });
  let log = "";
  child.stderr.on("data", (data) => {
    log += data;
  });
  const exited = once(child, "close").then(([code]) => code);
  onTestFinished(async () => {
    child.kill("SIGKILL");
    server.forceShutdown();
    await exited;
    rmSync(dir, { recursive: true, force: true });
  });

  const stream = async () => {
    const died = exited.then(() => Promise.reject(new Error(`The plugin exited:\n${log}`)));
    return (await Promise.race([attached, died])).stream;
  };
  const send = async (...messages) => (await stream()).write({ messages });
  const bodies = (id) => batches.flat().flatMap((message) => (message.id === id ? [message.body] : []));
  const answer = async (id) => {
    const last = () => bodies(id).find((body) => !["progress", "commandOutput"].includes(body.case));
    await expect.poll(last, { interval: 5 }).toBeDefined();
    return last();
  };
  const ask = async (id, kind, value = {}) => {
    await send({ id, body: { case: kind, value } });
    return answer(id);
  };
  return {
    child,
    server,
    batches,
    exited,
    stream,
    send,
    bodies,
    answer,
    ask,
    activate: () =>
      ask(1, "activate", { context: { pluginName: "p", dataDir: dir, maxPayloadBytes: 1 << 20 } }),
    log: () => log,
    marks: () => (existsSync(join(dir, "marks")) ? readFileSync(join(dir, "marks"), "utf8").trim() : ""),
  };
}

export function execute(id: number, name: string) {
  return { id, body: { case: "execute", value: { name, inputJson: "{}" } } };
}
