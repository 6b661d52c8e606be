import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A pid is used again sooner or later, but not with the same time of starting. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly started: string;
}

const POLL_MS = 15;

/** Undefined for a process that has ended, whether or not its parent has noticed. */
export function identify(pid: number): ProcessIdentity | undefined {
  const started = process.platform === "linux" ? startedOnLinux(pid) : startedByPs(pid);
  return started ? { pid, started } : undefined;
}

export function isRunning({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

/** The process that a file names, if the file is whole and the process still runs. */
export function recordedProcess(file: string): ProcessIdentity | undefined {
  try {
    const identity: ProcessIdentity = JSON.parse(readFileSync(file, "utf8"));
    return identity.started && isRunning(identity) ? identity : undefined;
  } catch {
    return undefined;
  }
}

/** Sends SIGTERM to the group that `pid` leads, then SIGKILL to whatever outlasts the grace. */
export async function endGroup(pid: number, graceMs: number): Promise<void> {
  const isGone = (): boolean => !signalGroup(pid, 0);
  signalGroup(pid, "SIGTERM");
  // A stopped process would not see SIGTERM.
  signalGroup(pid, "SIGCONT");
  if (await pollUntil(isGone, graceMs)) return;
  signalGroup(pid, "SIGKILL");
  await pollUntil(isGone, 1000);
}

/** No event tells of the end of a process that is not our child. */
export async function pollUntil(condition: () => boolean, timeoutMs: number): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (!condition()) {
    if (Date.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

function startedOnLinux(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The fields after the command's name: the state first, and the start in ticks since boot 20th.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
    return fields[0] === "Z" ? undefined : `${boot}/${fields[19]}`;
  } catch {
    return undefined;
  }
}

function startedByPs(pid: number): string | undefined {
  const env = { PATH: "/bin:/usr/bin", TZ: "UTC" };
  const { stdout } = spawnSync("ps", ["-o", "stat=,lstart=", "-p", String(pid)], { encoding: "utf8", env });
  return /^[^Z\s]\S*\s+(.+)/.exec(stdout.trim())?.[1];
}
