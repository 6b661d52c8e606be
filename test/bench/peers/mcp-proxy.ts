import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../support/free-port.js";

/** Puts mcp-proxy before a server on stdio, until this process ends. Gives its URL. */
export async function startProxy(
  program: string,
  { command, args }: { command: string; args: string[] },
): Promise<string> {
  const port = await freePort();
  const proxy = spawn(program, ["--host", "127.0.0.1", "--port", String(port), "--", command, ...args], {
    stdio: "ignore",
  });
  process.once("exit", () => proxy.kill());
  while (!(await fetch(`http://127.0.0.1:${port}/ping`).catch(() => {}))) {
    if (proxy.exitCode !== null) throw new Error(`mcp-proxy ended with the code ${proxy.exitCode}`);
    await sleep(200);
  }
  return `http://127.0.0.1:${port}/mcp`;
}
