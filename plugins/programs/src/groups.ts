// Each program leads a process group, so that a cancel ends all that it started. The broker signals only this
// plugin's own group, so a watcher ends the programs' groups when this process goes, even by SIGKILL.
import { spawn } from "node:child_process";
import type { Writable } from "node:stream";

/** Each line that it reads lists the live groups. Its input ends when this process does. */
const WATCHER = 'while read -r line; do live=$line; done; for id in $live; do kill -s KILL -- "-$id"; done';

const live = new Set<number>();
let watcher: Writable | undefined;

export function signalGroup(id: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-id, signal);
  } catch {
    // It has ended by itself.
  }
}

/** Call this before a program is started, so that its group can be reported the moment that it exists. */
export function startWatcher(): void {
  if (watcher) return;
  const child = spawn("/bin/sh", ["-c", WATCHER], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const forget = (): void => {
    watcher = undefined;
  };
  child.once("error", forget).once("exit", forget);
  // There is no pipe if this process has run out of file descriptors.
  watcher = child.stdin?.on("error", () => {});
}

export function watchGroup(id: number): void {
  live.add(id);
  report();
}

export function killGroup(id: number): void {
  signalGroup(id, "SIGKILL");
  live.delete(id);
  report();
}

function report(): void {
  watcher?.write(`${[...live].join(" ")}\n`);
}
