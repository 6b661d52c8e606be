import { setImmediate, setTimeout } from "node:timers/promises";
import type { Knex } from "knex";
import { brokerError, hasReason } from "../base/errors.js";
import type { Listeners } from "../base/listeners.js";
import type { Work } from "./engine.js";
import { BROKER } from "./readers.js";
import { groupBy } from "./rows.js";

/**
 * Writes all the items that waited together, and gives a result for each, in order. It runs again
 * after a rollback, so it must change nothing but the database.
 */
export type BatchWrite<Item, Result> = (db: Knex, items: Item[]) => Promise<Result[]>;

/** Owners take turns at the writer, and each one's writes keep their order within a lane. */
export interface WriteCost {
  /** By default, the broker. */
  readonly owner?: string;
  /** See scopes.ts. */
  readonly scopes?: readonly string[];
  /** A write that a slot is held for has a lane, or everyone would wait for that slot behind its owner's backlog. */
  readonly lane?: "begins work" | "frees a slot";
  /** About how much it writes. */
  readonly bytes?: number;
}

interface PendingWrite {
  /** Its owner and its lane. */
  readonly queue: string;
  readonly bytes: number;
  readonly write: BatchWrite<unknown, unknown>;
  readonly item: unknown;
  readonly queuedAtMs: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const MAX_JOBS_PER_COMMIT = 256;
/** While several owners write, commits shrink toward this time, since each of them waits for the others' part. */
const SHARED_COMMIT_MS = 20;
const MIN_JOBS_PER_COMMIT = 4;
const SHARED_FOR_MS = 2000;
/** A larger write has a commit to itself, so that no small one waits for more than one such. */
const MAX_BYTES_PER_COMMIT = 128 * 1024;
const LOCK_POLL_MS = 20;
const LOCK_WAIT_WHEN_CLOSING_MS = 2000;

type Transact = <Result>(work: Work<Result>) => Promise<Result>;

/** Commits one transaction at a time. What waits while a commit is on its way to the disk shares the next commit. */
export class Writer {
  readonly #transact: Transact;
  readonly #commits: Listeners;
  #lockWaitMs: number;
  /** By queue, with the one whose turn is next first. */
  #waiting = new Map<string, PendingWrite[]>();
  #draining: Promise<void> | undefined;
  #maxJobs = MAX_JOBS_PER_COMMIT;
  #lastOwner: string | undefined;
  #sharedUntilMs = 0;

  constructor(transact: Transact, commits: Listeners, lockWaitMs: number) {
    this.#transact = transact;
    this.#commits = commits;
    this.#lockWaitMs = lockWaitMs;
  }

  /** Whether a new writer would do just as this one. */
  get isIdle(): boolean {
    return !this.#draining && performance.now() > this.#sharedUntilMs;
  }

  submit<Item, Result>(write: BatchWrite<Item, Result>, item: Item, cost: WriteCost): Promise<Result> {
    return new Promise((resolve, reject) => {
      const queuedAtMs = performance.now();
      const { owner = BROKER, lane = "", bytes = 0 } = cost;
      if (owner !== BROKER && owner !== this.#lastOwner) {
        if (this.#lastOwner !== undefined) this.#sharedUntilMs = queuedAtMs + SHARED_FOR_MS;
        this.#lastOwner = owner;
      }
      const queue = `${owner} ${lane}`;
      const jobs = this.#waiting.get(queue) ?? [];
      jobs.push({ write: write as PendingWrite["write"], item, queue, bytes, queuedAtMs, resolve, reject });
      this.#waiting.set(queue, jobs);
      this.#draining ??= this.#drain();
    });
  }

  /** Finishes the writes that wait, but waits only briefly for another process's lock. */
  async finish(): Promise<void> {
    this.#lockWaitMs = Math.min(this.#lockWaitMs, LOCK_WAIT_WHEN_CLOSING_MS);
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#waiting.size > 0) {
      // Lets the other requests of this turn of the event loop join.
      await setImmediate();
      const jobs = this.#nextBatch();
      const startedAtMs = performance.now();
      const blocked = await this.#commit(jobs);
      this.#resize(jobs.length, startedAtMs);
      // Those who came during the commit go before those who had a part in it.
      for (const queue of new Set(jobs.map((job) => job.queue))) this.#sendToBack(queue);
      if (blocked.length > 0) await this.#waitForLock(blocked);
    }
    this.#draining = undefined;
  }

  /** Takes one job from each queue in turn, since a Map's iterator comes again to what is put back. */
  #nextBatch(): PendingWrite[] {
    const jobs: PendingWrite[] = [];
    let bytes = 0;
    for (const [name, queue] of this.#waiting) {
      bytes += queue[0]?.bytes ?? 0;
      if (jobs.length >= this.#maxJobs || (jobs.length > 0 && bytes > MAX_BYTES_PER_COMMIT)) break;
      jobs.push(queue.shift() as PendingWrite);
      this.#sendToBack(name);
    }
    return jobs;
  }

  #resize(jobs: number, startedAtMs: number): void {
    const now = performance.now();
    const fitting = now < this.#sharedUntilMs ? (jobs * SHARED_COMMIT_MS) / (now - startedAtMs) : Infinity;
    // Every owner that waits still has a place in the next commit.
    this.#maxJobs = Math.min(Math.max(fitting, MIN_JOBS_PER_COMMIT, this.#waiting.size), MAX_JOBS_PER_COMMIT);
  }

  #sendToBack(name: string): void {
    const queue = this.#waiting.get(name);
    this.#waiting.delete(name);
    if (queue?.length) this.#waiting.set(name, queue);
  }

  /** Settles each job, but for those that another process's lock kept out, which it returns. */
  async #commit(jobs: PendingWrite[]): Promise<PendingWrite[]> {
    try {
      const results = await this.#transact((db) => applyAll(db, jobs));
      for (const job of jobs) job.resolve(results.get(job));
      this.#commits.emit();
      return [];
    } catch (error) {
      if (hasReason(error, "DATABASE_BUSY")) return jobs;
      // With the server away no job is at fault, and a second try might store one twice.
      if (jobs.length === 1 || hasReason(error, "DATABASE_AWAY")) {
        for (const job of jobs) job.reject(error);
        return [];
      }
      // Halving finds the job at fault, and costs a good batch nothing, as savepoints would.
      const later = jobs.slice(jobs.length >> 1);
      const blocked = await this.#commit(jobs.slice(0, jobs.length >> 1));
      return blocked.length > 0 ? [...blocked, ...later] : this.#commit(later);
    }
  }

  /** Waits on a timer, since waiting inside the driver would hold one of libuv's few threads. */
  async #waitForLock(blocked: PendingWrite[]): Promise<void> {
    const cutoffMs = performance.now() - this.#lockWaitMs;
    const jobs = [blocked, ...this.#waiting.values()].flat();
    this.#waiting = groupBy(
      jobs.filter((job) => job.queuedAtMs > cutoffMs),
      (job) => job.queue,
    );
    const message = `Another process held the database's write lock for ${this.#lockWaitMs / 1000} s; nothing was written`;
    for (const job of jobs.filter((job) => job.queuedAtMs <= cutoffMs)) {
      job.reject(brokerError("DATABASE_BUSY", message));
    }
    await setTimeout(LOCK_POLL_MS);
  }
}

async function applyAll(db: Knex, jobs: PendingWrite[]): Promise<Map<PendingWrite, unknown>> {
  const results = new Map<PendingWrite, unknown>();
  for (const [write, group] of groupBy(jobs, (job) => job.write)) {
    const items = group.map((job) => job.item);
    const written = await write(db, items);
    for (const [index, job] of group.entries()) results.set(job, written[index]);
  }
  return results;
}
