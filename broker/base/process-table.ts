import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";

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
