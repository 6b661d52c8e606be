import { execFile, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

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

export interface ProcessRow {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** In RAM or swapped out. On Linux, without the pages of files such as its program and libraries. */
  memoryBytes(): number;
}

/** /proc never waits for a disk, so it is read directly, but in turns that hold up no call for long. */
const READS_PER_TURN = 32;

export function listProcesses(): Promise<ProcessRow[]> {
  return process.platform === "linux" ? listOnLinux() : listByPs();
}

/** A group's leader, the members of its group, and all that descend from any of them. */
export function familyOf(leader: number, processes: readonly ProcessRow[]): ProcessRow[] {
  const family = new Set(processes.filter(({ pid, group }) => pid === leader || group === leader));
  // A set's iterator also visits what is added on the way.
  for (const { pid } of family) {
    for (const row of processes) if (row.parent === pid) family.add(row);
  }
  return [...family];
}

async function listOnLinux(): Promise<ProcessRow[]> {
  const rows: ProcessRow[] = [];
  for (const pid of readdirSync("/proc").map(Number).filter(Number.isInteger)) {
    const stat = readProc(pid, "stat");
    if (!stat) continue;
    const [, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 3);
    rows.push({ pid, parent: Number(parent), group: Number(group), memoryBytes: () => memoryOnLinux(pid) });
    if (rows.length % READS_PER_TURN === 0) await nextTurn();
  }
  return rows;
}

function memoryOnLinux(pid: number): number {
  const sizes = readProc(pid, "status").matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB$/gm);
  return [...sizes].reduce((bytes, [, kib]) => bytes + Number(kib) * 1024, 0);
}

/** Empty if the process has just ended. */
function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

async function listByPs(): Promise<ProcessRow[]> {
  const env = { PATH: "/bin:/usr/bin" };
  const { stdout } = await promisify(execFile)("ps", ["-A", "-o", "pid=,ppid=,pgid=,rss="], { env });
  return stdout
    .trim()
    .split("\n")
    .map((line) => {
      const [pid = 0, parent = 0, group = 0, kib = 0] = line.trim().split(/\s+/).map(Number);
      return { pid, parent, group, memoryBytes: () => kib * 1024 };
    });
}
