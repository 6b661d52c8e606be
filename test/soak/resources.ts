import { readdirSync, readFileSync } from "node:fs";
import {
  familyOf,
  identify,
  isRunning,
  listProcesses,
  type ProcessIdentity,
} from "../../broker/base/processes.js";
import { median } from "../bench/harness.js";
import type { Ledger } from "./ledger.js";

const MEASURES = ["memoryMiB", "descriptors", "processes"] as const;
type Sample = Record<(typeof MEASURES)[number], number>;

const PARTS = 5;
/** How far the last fifth of the run may lie above the third. The first two warm the heap and the caches. */
const SLACK: Record<keyof Sample, (level: number) => number> = {
  memoryMiB: (level) => level * 0.1,
  // SQLite keeps a descriptor for each graph walk that ever ran beside others, and 8 may.
  descriptors: () => 8,
  processes: () => 0,
};

/** What the daemon holds, and every process that was ever seen below it. */
export class Resources {
  readonly #pid: number;
  readonly #samples: Sample[] = [];
  readonly #seen = new Map<number, ProcessIdentity>();

  constructor(pid: number) {
    this.#pid = pid;
  }

  async sample(): Promise<void> {
    for (const { pid } of familyOf(this.#pid, await listProcesses())) {
      const identity = identify(pid);
      if (identity) this.#seen.set(pid, identity);
    }
    const status = readFileSync(`/proc/${this.#pid}/status`, "utf8");
    this.#samples.push({
      memoryMiB: Number(/^VmRSS:\s+(\d+)/m.exec(status)?.[1]) / 1024,
      descriptors: readdirSync(`/proc/${this.#pid}/fd`).length,
      processes: this.running().length,
    });
  }

  get seen(): number {
    return this.#seen.size;
  }

  running(): ProcessIdentity[] {
    return [...this.#seen.values()].filter(isRunning);
  }

  /** For each measure, its median in each fifth of the run. */
  levels(): [keyof Sample, number[]][] {
    const size = this.#samples.length / PARTS;
    const parts = Array.from({ length: PARTS }, (_, n) => this.#samples.slice(n * size, (n + 1) * size));
    return MEASURES.map((measure) => [measure, parts.map((part) => median(part.map((s) => s[measure])))]);
  }

  judgeLevels(ledger: Ledger): void {
    for (const [measure, [, , middle = 0, , last = 0]] of this.levels()) {
      if (!(last <= middle + SLACK[measure](middle)))
        ledger.problem(`${measure} did not level off: from ${Math.round(middle)} to ${Math.round(last)}`);
    }
  }
}
