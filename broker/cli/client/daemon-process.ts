import { fork } from "node:child_process";
import { join } from "node:path";
import { Code, TenonError } from "#sdk/errors";
import type { Home } from "../../base/home/home.js";
import { runningDaemon } from "../../base/home/pid-file.js";
import { recordStartFailure } from "../../base/home/start-failure.js";
import { isRunning, pollUntil } from "../../base/processes.js";
import { PACKAGE_ROOT } from "../../base/version.js";
import { print } from "../terminal/output.js";

/** Each step of a shutdown is bounded, so a daemon that takes longer is stuck. */
const STOP_TIMEOUT_MS = 120_000;
const MAX_STDERR_LENGTH = 64 * 1024;
const MAX_STDERR_LINES = 20;
/** A line of V8's native stack, dozens of which follow the cause of an abort. */
const NATIVE_FRAME = /^\s*\d+: 0x[\da-f]+/;

/** The argument with which a daemon only loads its code and libraries, and exits. */
export const TRIAL = "--trial";

interface Started {
  readonly pid: number;
  /** The plugins that did not start. */
  readonly failed: string[];
  readonly listenAddress?: string;
  readonly mcpUrl?: string;
  readonly httpUrl?: string;
}

/** What a daemon in the background tells the command that started it. */
export type StartReport = Started | { error: string; code: Code; reason: string };

/** Starts a daemon with these flags of `tenon serve`, and resolves once it is ready. */
export function startDaemon(home: Home, flags: object): Promise<Started> {
  return forkDaemon(home, JSON.stringify(flags), (message) => recordStartFailure(home, message));
}

/** Throws if a daemon could not even load. It changes nothing in the home. */
export async function tryLoadingDaemon(home: Home): Promise<void> {
  await forkDaemon(home, TRIAL);
}

/** `onDeath` is told why the process ended, if it could not report that itself. */
function forkDaemon(home: Home, argument: string, onDeath?: (message: string) => void): Promise<Started> {
  const daemon = fork(join(PACKAGE_ROOT, "dist/background.cjs"), [argument], {
    cwd: "/",
    env: { ...process.env, TENON_HOME: home.root },
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  let stderr = "";
  daemon.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_LENGTH);
  });
  return new Promise((ready, fail) => {
    const died = (code: number | null, signal: string | null): void => {
      const message = explainDeath(signal ? `was killed by ${signal}` : `exited with code ${code}`, stderr);
      // A daemon that is told to stop while it starts exits with 0, and nothing is wrong with it.
      if (code !== 0) onDeath?.(message);
      fail(new TenonError(Code.Internal, message));
    };
    daemon.once("error", fail).once("close", died);
    daemon.once("message", (report: StartReport) => {
      daemon.off("close", died);
      daemon.stderr?.destroy();
      if (daemon.connected) daemon.disconnect();
      daemon.unref();
      if ("error" in report) fail(new TenonError(report.code, report.error, { reason: report.reason }));
      else ready(report);
    });
  });
}

function explainDeath(how: string, stderr: string): string {
  const lines = stderr.split("\n").filter((line) => line.trim() && !NATIVE_FRAME.test(line));
  const output = lines.slice(-MAX_STDERR_LINES).map((line) => `\n  ${line.slice(0, 300)}`);
  const printed = output.length > 0 ? `Its last output:${output.join("")}` : "It printed nothing.";
  return `The daemon ended before it was ready: it ${how}. ${printed}`;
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
