import { fork } from "node:child_process";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import { Code, TenonError } from "#sdk/errors";
import { currentHome, type Home, operatorAddress } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { isRunning, pollUntil } from "../../base/processes.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { note, print } from "../output.js";
import type { ServeFlags, Started, StartReport } from "../serve.js";

/** Each step of a shutdown is bounded, so a daemon that takes longer is stuck. */
const STOP_TIMEOUT_MS = 120_000;

export function addCommands(program: Command): void {
  withServeFlags(program.command("serve").description("run the daemon in the foreground")).action(
    async (flags: ServeFlags) => {
      const { serve } = await import("../serve.js");
      await serve(flags, { logStream: process.stderr });
    },
  );
  withServeFlags(program.command("start").description("start the daemon in the background")).action(
    async (flags: ServeFlags) => {
      const home = currentHome();
      const { pid, failed, listenAddress, mcpUrl } = await startDaemon(home, flags);
      await print(`Tenon is ready in ${home.root}, with pid ${pid}`);
      if (listenAddress) await print(`Clients are served at ${listenAddress}`);
      if (mcpUrl) await print(`MCP is served at ${mcpUrl}`);
      if (failed.length > 0) note(`These plugins failed, and "tenon status" says why: ${failed.join(", ")}`);
    },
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

function withServeFlags(command: Command): Command {
  return command
    .option(
      "--plugins <dir>",
      "another folder to find plugins in; may be repeated",
      (dir: string, dirs: string[] = []) => [...dirs, resolve(dir)],
    )
    .option("--listen <host:port>", "serve clients with tokens over TCP; port 0 takes any free one")
    .option("--mcp-listen <host:port>", "serve MCP over HTTP at /mcp; port 0 takes any free one")
    .option("--mcp-anonymous", "let MCP clients in without a token, as client:mcp; on loopback only");
}

/** Settles once the daemon is ready, or with the reason that it could not start. */
export function startDaemon(home: Home, flags: ServeFlags): Promise<Started> {
  const daemon = fork(join(PACKAGE_ROOT, "dist/background.cjs"), [JSON.stringify(flags)], {
    cwd: "/",
    env: { ...process.env, TENON_HOME: home.root },
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  return new Promise((ready, fail) => {
    daemon.once("error", fail);
    daemon.once("close", () =>
      fail(new TenonError(Code.Internal, `The daemon ended before it was ready; see ${home.daemonLogFile}`)),
    );
    daemon.once("message", (report: StartReport) => {
      daemon.disconnect();
      daemon.unref();
      if ("error" in report) fail(new TenonError(report.code, report.error, { reason: report.reason }));
      else ready(report);
    });
  });
}

export async function stopDaemon(home: Home): Promise<void> {
  const daemon = runningDaemon(home);
  if (!daemon) return print(`No daemon is running in ${home.root}`);
  process.kill(daemon.pid, "SIGTERM");
  if (!(await pollUntil(() => !isRunning(daemon), STOP_TIMEOUT_MS))) {
    throw new TenonError(
      Code.DeadlineExceeded,
      `The daemon, pid ${daemon.pid}, is still stopping; see ${home.daemonLogFile}`,
    );
  }
  await print("Tenon has stopped");
}
