import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import { within } from "../../../base/waiting.js";
import type { Fleet, Job } from "../../../store/fleet.js";
import type { Store } from "../../../store/store.js";
import { LocalQueue } from "../local-queue.js";
import { jobOf, type Queue } from "../queue.js";
import { readRows } from "../reads.js";
import { hasEnded } from "../row.js";
import type { Slot } from "../slots.js";
import type { Brokers } from "./brokers.js";
import { JobBatcher } from "./job-batcher.js";

/** Its payload is the id of an operation whose row has changed. */
export const CHANGED = "operation";
/** Its payload is an `Awaited`. */
const AWAITED = "operation_awaited";
const LAST_SEND_MS = 2000;

interface Awaited {
  readonly job: Job;
  readonly depth: number;
}

interface FleetQueueDeps {
  readonly store: Store;
  readonly fleet: Fleet;
  readonly brokers: Brokers;
  readonly log: Logger;
  canRun(route: string): boolean;
}

/**
 * The queue of brokers that share a database. Each takes a job from the shared queue only when it has
 * a slot for it. A job may come twice, or be lost: the table decides who starts an operation.
 */
export class FleetQueue implements Queue {
  readonly #deps: FleetQueueDeps;
  readonly #local = new LocalQueue(() => this.#deps.fleet.lookAgain());
  readonly #batcher: JobBatcher;
  /** What this broker's operations wait for, and how many times. */
  readonly #awaited = new Map<string, number>();
  /** What waits here for a lent slot, and may start elsewhere first. */
  readonly #offered = new Set<string>();
  #stopped: Promise<void> | undefined;

  constructor(deps: FleetQueueDeps) {
    this.#deps = deps;
    this.#batcher = new JobBatcher(deps.fleet, deps.log);
    deps.store.notices.listen(AWAITED, (payload) => {
      if (payload) this.#offer(JSON.parse(payload));
    });
  }

  serve(kind: string, concurrency: number, run: (job: Job, slot: Slot) => Promise<void>): void {
    this.#local.serve(kind, concurrency, run);
  }

  startTaking(): void {
    const { fleet, brokers, canRun } = this.#deps;
    if (this.#stopped) return;
    fleet.startTaking({
      unwanted: () => [...this.#local.fullKinds(), ...[...brokers.routes].filter((route) => !canRun(route))],
      wellServed: () => this.#local.wellServed(),
      take: (job) => void this.#take(job),
    });
  }

  add(job: Job): void {
    this.#batcher.set(job.id, job);
    if (this.#awaited.has(job.id)) this.#announceAwaited(job);
    this.startTaking();
  }

  remove(id: string): void {
    if (!this.#local.isRunning(id)) this.#batcher.set(id, undefined);
    this.#offered.delete(id);
    this.#local.remove(id);
  }

  releaseSlot(id: string): void {
    this.#local.releaseSlot(id);
  }

  lend(waiterId: string, awaitedId: string): () => void {
    const { store, log } = this.#deps;
    const takeBack = this.#local.lend(waiterId, awaitedId);
    this.#awaited.set(awaitedId, (this.#awaited.get(awaitedId) ?? 0) + 1);
    store
      .read((db) => readRows(db, [awaitedId]))
      .then(([row]) => row?.state === "queued" && this.#announceAwaited(jobOf(row)))
      .catch((err: unknown) => log.debug({ err }, "awaited_not_read"));
    return () => {
      takeBack();
      const count = this.#awaited.get(awaitedId) ?? 0;
      if (count > 1) this.#awaited.set(awaitedId, count - 1);
      else this.#awaited.delete(awaitedId);
    };
  }

  announce(operation: Operation): void {
    this.#local.announce(operation);
    // Progress is told once it is stored.
    if (hasEnded(operation) || operation.state === "queued" || !operation.progress)
      this.#deps.store.notices.send(CHANGED, operation.id);
  }

  listen(listener: (operation: Operation) => void): () => void {
    return this.#local.listen(listener);
  }

  /** The operations whose changes elsewhere matter to this queue. */
  followed(): string[] {
    return [...this.#offered, ...this.#awaited.keys()];
  }

  follows(id: string): boolean {
    return this.#offered.has(id) || this.#awaited.has(id);
  }

  /** Acts on what the table says of an operation. `job` is set if it is queued. */
  learn(id: string, job: Job | undefined): void {
    if (job) {
      if (this.#awaited.has(id)) this.#announceAwaited(job);
    } else if (!this.#local.isRunning(id)) {
      this.#offered.delete(id);
      this.#local.remove(id);
    }
  }

  stop(): void {
    this.#local.stop();
    this.#stopped ??= this.#deps.fleet.stopTaking();
  }

  async close(): Promise<void> {
    await this.#stopped;
    await within(LAST_SEND_MS, this.#batcher.sent());
  }

  async #take(job: Job): Promise<void> {
    const { brokers, canRun } = this.#deps;
    const { id, route } = job;
    // What no broker can run is started all the same, and fails as it would on one.
    const isForAnother =
      !canRun(route) &&
      (await brokers.read().then(
        () => brokers.routes.has(route),
        () => true,
      ));
    if (isForAnother || this.#stopped) this.#batcher.set(id, job);
    else if (!this.#local.isRunning(id)) this.#local.add(job);
  }

  /** Any broker's slots may all be held by waiters, and then it takes nothing from the shared queue. */
  #announceAwaited(job: Job): void {
    const awaited = { job, depth: this.#local.depthOf(job.id) };
    this.#offer(awaited);
    this.#deps.store.notices.send(AWAITED, JSON.stringify(awaited));
  }

  #offer({ job, depth }: Awaited): void {
    if (!this.#deps.canRun(job.route) || this.#local.isRunning(job.id)) return;
    this.#offered.add(job.id);
    this.#local.offer(job, depth);
  }
}
