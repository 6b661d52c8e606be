import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { homeAt, operatorAddress } from "../../broker/base/home/home.js";
import { BIN, scratchHome } from "../../scripts/scratch-home.js";
import { linesOf } from "../support/lines.js";

const LOG_LINES_KEPT = 8;

export interface ChildDaemon {
  readonly pid: number;
  /** Fails, with the end of the log, if the daemon ends first. */
  readonly ready: Promise<void>;
  isAlive(): boolean;
  logTail(): string;
  stop(signal: NodeJS.Signals): Promise<void>;
}

/** A temporary home whose daemon is a child of this process, so that it can be killed at any moment. */
export class ChildHome {
  readonly root: string;
  readonly address: string;
  readonly env: NodeJS.ProcessEnv;

  constructor(config: object) {
    const { home, options } = scratchHome(config);
    this.root = home;
    this.address = operatorAddress(homeAt(home));
    // Reading extra certificates takes Node longer than the rest of its start.
    this.env = { ...options.env, TENON_NO_BUILTINS: "1", NODE_EXTRA_CA_CERTS: "" };
  }

  serve(args: string[], { nodeArgs = [] as string[] } = {}): ChildDaemon {
    const child = spawn(process.execPath, [...nodeArgs, BIN, "serve", ...args], {
      env: this.env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    const kill = (): void => void child.kill("SIGKILL");
    process.prependListener("exit", kill);
    const closed = once(child, "close").then(() => process.off("exit", kill));
    const tail: string[] = [];
    const ready = new Promise<void>((resolve, reject) => {
      linesOf(child.stderr).on("data", (line: string) => {
        if (tail.push(line.slice(0, 300)) > LOG_LINES_KEPT) tail.shift();
        if (line.includes('"msg":"ready"')) resolve();
      });
      closed.then(
        () => reject(new Error(`The daemon ended before it was ready:\n${tail.join("\n")}`)),
        reject,
      );
    });
    // A daemon that is killed during its start is never waited for.
    ready.catch(() => {});
    return {
      pid: child.pid ?? 0,
      ready,
      isAlive: () => child.exitCode === null && child.signalCode === null,
      logTail: () => tail.join("\n"),
      async stop(signal) {
        child.kill(signal);
        await closed;
      },
    };
  }
}

/** The most memory that a process has had resident, or 0 once it has ended. Only Linux tells. */
export function peakMiB(pid: number): number {
  try {
    return Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}
