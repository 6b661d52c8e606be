import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { vi } from "vitest";
import { ROOT } from "../../support/broker.js";
import { freePort } from "../../support/free-port.js";

export type LlamaServer = Awaited<ReturnType<typeof startLlamaServer>>;

/** llama.cpp's server on loopback, with one of the models that prepare.py wrote. */
export async function startLlamaServer(file: string, args: string[]) {
  const port = await freePort();
  const server = spawn(
    "llama-server",
    [
      "--model",
      join(ROOT, ".tools/model", file),
      "--host",
      "127.0.0.1",
      "--port",
      `${port}`,
      "--threads",
      "1",
      ...args,
    ],
    { stdio: ["ignore", "ignore", "pipe"] },
  );
  let log = "";
  server.stderr.on("data", (data) => {
    log += data;
  });
  const closed = once(server, "close");
  const stop = async () => {
    server.kill("SIGKILL");
    await closed;
  };
  const isHealthy = async () => {
    if (server.exitCode !== null || server.signalCode !== null)
      throw new Error(`llama-server exited:\n${log}`);
    return (await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined))?.ok;
  };
  await vi.waitUntil(isHealthy, { timeout: 240_000, interval: 250 }).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url: `http://127.0.0.1:${port}/v1`, stop };
}
