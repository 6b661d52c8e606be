import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { finished } from "node:stream/promises";
import { killGroup, signalGroup, startWatcher, watchGroup } from "./groups.js";
import { openStdio } from "./stdio.js";

/** How long the output may stay open after a program has exited, since what it left running holds the pipes. */
const LAST_OUTPUT_MS = 250;

interface RunOptions {
  readonly env: NodeJS.ProcessEnv;
  readonly input: string;
  /** Ends the process group: by SIGTERM, and by SIGKILL after `killTimeoutMs`. */
  readonly signal: AbortSignal;
  readonly killTimeoutMs: number;
  onStdout(chunk: Buffer): void;
  onStderr(text: string): void;
}

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** Runs a program to its end, and leaves nothing of its process group. */
export async function runProgram(program: string, args: string[], options: RunOptions): Promise<Exit> {
  const { descriptors, stdout, stderr } = await openStdio(options.input);
  stdout.on("data", options.onStdout);
  stderr.setEncoding("utf8").on("data", options.onStderr);
  const outputRead = Promise.allSettled([finished(stdout), finished(stderr)]);
  try {
    let child: ChildProcess;
    try {
      options.signal.throwIfAborted();
      startWatcher();
      // It inherits the working directory, which stays this version's folder when an upgrade moves that aside.
      child = spawn(program, args, { env: options.env, detached: true, stdio: descriptors });
    } finally {
      for (const descriptor of descriptors) closeSync(descriptor);
    }
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    return await supervise(child, child.pid, outputRead, options);
  } finally {
    stdout.destroy();
    stderr.destroy();
  }
}

async function supervise(
  child: ChildProcess,
  group: number,
  outputRead: Promise<unknown>,
  { signal, killTimeoutMs }: RunOptions,
): Promise<Exit> {
  watchGroup(group);
  let killTimer: NodeJS.Timeout | undefined;
  const terminate = (): void => {
    signalGroup(group, "SIGTERM");
    // A stopped process would not see SIGTERM.
    signalGroup(group, "SIGCONT");
    killTimer = setTimeout(() => signalGroup(group, "SIGKILL"), killTimeoutMs);
  };
  signal.addEventListener("abort", terminate);
  const exit = await new Promise<Exit>((resolve) =>
    child.once("exit", (code, killedBy) => resolve({ code, signal: killedBy })),
  );
  await within(signal.aborted ? killTimeoutMs : LAST_OUTPUT_MS, outputRead);
  signal.removeEventListener("abort", terminate);
  clearTimeout(killTimer);
  killGroup(group);
  await within(LAST_OUTPUT_MS, outputRead);
  return exit;
}

function within(timeoutMs: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs);
    void work.then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}
