import { execFile, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/** Pids are reused, so a process is identified by its pid together with its start time. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly started: string;
}

const POLL_MS = 15;

export interface ProcessRow {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /**
   * The memory in RAM or in swap. On Linux it leaves out mapped files, such as the program and its
   * libraries.
   */
  memoryBytes(): number;
}

/** /proc never waits for a disk, so it is read synchronously, in batches that keep the event loop free. */
const READS_PER_TURN = 32;

/** Returns undefined for a process that has ended, including a zombie. */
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

/** Sends SIGTERM to the group that `pid` leads, then SIGKILL if it is still there after the grace period. */
export async function endGroup(pid: number, graceMs: number): Promise<void> {
  const isGone = (): boolean => !signalGroup(pid, 0);
  signalGroup(pid, "SIGTERM");
  // A stopped process would not see SIGTERM.
  signalGroup(pid, "SIGCONT");
  if (await pollUntil(isGone, graceMs)) return;
  signalGroup(pid, "SIGKILL");
  await pollUntil(isGone, 1000);
}

/** Polling is needed because there is no event for the exit of a process that is not our child. */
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
  const { 0: state, 19: startTicks } = statFields(pid);
  const boot = readProc("sys/kernel/random/boot_id").trim();
  return boot && startTicks && state !== "Z" ? `${boot}/${startTicks}` : undefined;
}

function startedByPs(pid: number): string | undefined {
  const env = { PATH: "/bin:/usr/bin", TZ: "UTC" };
  const { stdout } = spawnSync("ps", ["-o", "stat=,lstart=", "-p", String(pid)], { encoding: "utf8", env });
  return /^[^Z\s]\S*\s+(.+)/.exec(stdout.trim())?.[1];
}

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
    const [, parent, group] = statFields(pid);
    if (parent === undefined) continue;
    rows.push({ pid, parent: Number(parent), group: Number(group), memoryBytes: () => memoryOnLinux(pid) });
    if (rows.length % READS_PER_TURN === 0) await nextTurn();
  }
  return rows;
}

function memoryOnLinux(pid: number): number {
  const sizes = readProc(`${pid}/status`).matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB$/gm);
  return [...sizes].reduce((bytes, [, kib]) => bytes + Number(kib) * 1024, 0);
}

/** The fields of a process's stat file that follow its command's name, which may itself hold spaces. */
function statFields(pid: number): string[] {
  const stat = readProc(`${pid}/stat`);
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

/** Returns empty text for the file of a process that has ended. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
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
