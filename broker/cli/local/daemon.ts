import { resolve } from "node:path";
import type { Command } from "commander";
import { currentHome, operatorAddress } from "../../base/home/home.js";
import { startDaemon, stopDaemon } from "../client/daemon-process.js";
import { note, print } from "../terminal/output.js";
import type { ServeFlags } from "./serve.js";

export function addCommands(program: Command): void {
  withServeFlags(program.command("serve").description("run the daemon in the foreground")).action(
    async (flags: ServeFlags) => {
      const { serve } = await import("./serve.js");
      await serve(flags, { logStream: process.stderr });
    },
  );
  withServeFlags(program.command("start").description("start the daemon in the background")).action(
    startAndTell,
  );
  program
    .command("stop")
    .description("stop the daemon, and wait until it has")
    .action(() => stopDaemon(currentHome()));
  program
    .command("address")
    .description("print the gRPC target of the operator's socket")
    .action(() => print(operatorAddress(currentHome())));
}

export async function startAndTell(flags: ServeFlags): Promise<void> {
  const home = currentHome();
  const { pid, failed, listenAddress, mcpUrl, httpUrl } = await startDaemon(home, flags);
  await print(`Tenon is ready in ${home.root}, with pid ${pid}`);
  if (listenAddress) await print(`Clients are served at ${listenAddress}`);
  if (httpUrl) await print(`HTTP is served at ${httpUrl}`);
  if (mcpUrl) await print(`MCP is served at ${mcpUrl}`);
  if (failed.length > 0) note(`These plugins failed, and "tenon status" says why: ${failed.join(", ")}`);
}

function withServeFlags(command: Command): Command {
  return command
    .option(
      "--plugins <dir>",
      "another folder to find plugins in; may be repeated",
      (dir: string, dirs: string[] = []) => [...dirs, resolve(dir)],
    )
    .option("--listen <host:port>", "serve clients with tokens over TCP; port 0 takes any free one")
    .option("--http-listen <host:port>", "serve tools, OpenAPI, Connect, gRPC-Web and MCP over HTTP")
    .option("--mcp-listen <host:port>", "serve MCP over HTTP at /mcp; port 0 takes any free one")
    .option("--mcp-anonymous", "let MCP clients in without a token, as client:mcp; on loopback only");
}
