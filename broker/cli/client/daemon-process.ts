import { fork } from "node:child_process";
import { join } from "node:path";
import { Code, TenonError } from "#sdk/errors";
import type { Home } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { isRunning, pollUntil } from "../../base/processes.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { print } from "../terminal/output.js";

/** Each step of a shutdown is bounded, so a daemon that takes longer is stuck. */
const STOP_TIMEOUT_MS = 120_000;

interface Started {
  readonly pid: number;
  /** The plugins that did not start. */
  readonly failed: string[];
  readonly listenAddress?: string;
  readonly mcpUrl?: string;
}

/** What a daemon in the background tells the command that started it. */
export type StartReport = Started | { error: string; code: Code; reason: string };

/** Starts a daemon with these flags of `tenon serve`, and resolves once it is ready. */
export function startDaemon(home: Home, flags: object): Promise<Started> {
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
