import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { formatMiB } from "../../base/config/formats.js";
import { familyOf, listProcesses, type ProcessRow } from "../../base/processes.js";

const INTERVAL_MS = 1000;
/** Between its fork and its exec, a new child seems to hold all of its parent's memory a second time. */
const CONFIRM_MS = 100;

interface Watch {
  readonly pid: number;
  readonly limitBytes: number;
  onExceeded(fault: string): void;
  wasOver: boolean;
}

/** Kills a plugin whose processes together pass its memory limit. It runs only while some plugin has one. */
export class MemoryGuard {
  readonly #log: Logger;
  readonly #watches = new Set<Watch>();
  #isRunning = false;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** `pid` leads the plugin's process group. Gives the function that ends the watch. */
  watch(pid: number, limitBytes: number, onExceeded: Watch["onExceeded"]): () => void {
    const watch = { pid, limitBytes, onExceeded, wasOver: false };
    if (Number.isFinite(limitBytes)) this.#watches.add(watch);
    if (!this.#isRunning) void this.#run();
    return () => this.#watches.delete(watch);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    while (this.#watches.size > 0) {
      const needsConfirming = [...this.#watches].some(({ wasOver }) => wasOver);
      await sleep(needsConfirming ? CONFIRM_MS : INTERVAL_MS, undefined, { ref: false });
      try {
        const processes = await listProcesses();
        for (const watch of this.#watches) this.#check(watch, processesOf(watch.pid, processes));
      } catch (error) {
        this.#log.warn({ err: error }, "memory_not_measured");
      }
    }
    this.#isRunning = false;
  }

  #check(watch: Watch, family: ProcessRow[]): void {
    const bytes = family.reduce((sum, member) => sum + member.memoryBytes(), 0);
    const isOver = bytes > watch.limitBytes;
    if (isOver && watch.wasOver) {
      this.#watches.delete(watch);
      watch.onExceeded(
        `passed its memory limit of ${formatMiB(watch.limitBytes)} (it held ${formatMiB(bytes)})`,
      );
      // SIGKILL is used because the plugin would keep growing during the grace period after SIGTERM.
      for (const { pid } of family) kill(pid);
    }
    watch.wasOver = isOver;
  }
}

/** A child may lead a group of its own, as a program tool does, whose members count even once they are orphans. */
function processesOf(leader: number, processes: readonly ProcessRow[]): ProcessRow[] {
  const family = familyOf(leader, processes);
  const leaders = family.filter(({ pid, group }) => pid === group && pid !== leader);
  return [...new Set([...family, ...leaders.flatMap(({ pid }) => familyOf(pid, processes))])];
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended by itself.
  }
}
