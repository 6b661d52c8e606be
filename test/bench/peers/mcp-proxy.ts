import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type CallTool, LeanClient } from "./mcp-http-client.js";

/** Puts mcp-proxy before a server on stdio, until this process ends. */
export async function startProxy(
  program: string,
  { command, args }: { command: string; args: string[] },
): Promise<CallTool> {
  const port = await freePort();
  const proxy = spawn(program, ["--host", "127.0.0.1", "--port", String(port), "--", command, ...args], {
    stdio: "ignore",
  });
  process.once("exit", () => proxy.kill());
  return onceUp(new LeanClient(`http://127.0.0.1:${port}/mcp`));
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function onceUp(client: LeanClient, tries = 300): Promise<CallTool> {
  try {
    return await client.inSession();
  } catch (error) {
    if (tries === 0) throw error;
    return sleep(200).then(() => onceUp(client, tries - 1));
  }
}
