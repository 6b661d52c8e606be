import type { Operation } from "#gen/operations";
import { Listeners } from "../../base/listeners.js";
import type { Job } from "../../store/fleet.js";
import { MAX_TIMER_MS, type Queue } from "./queue.js";
import { type Slot, Slots } from "./slots.js";

/** The queue of a broker that has its database to itself. It is rebuilt from the table at each start. */
export class LocalQueue implements Queue {
  readonly #kinds = new Map<string, Slots>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #running = new Map<string, Slot>();
  /** For each operation that a running one waits for, the length of that chain of waiters. */
  readonly #depths = new Map<string, number>();
  readonly #listeners = new Listeners<Operation>();
  readonly #onRoom: () => void;
  #stopped = false;

  /** `onRoom` is called when a kind whose slots were all taken has one free. */
  constructor(onRoom: () => void = () => {}) {
    this.#onRoom = onRoom;
  }

  serve(kind: string, concurrency: number, run: (job: Job, slot: Slot) => Promise<void>): void {
    const runInSlot = async (job: Job, slot: Slot): Promise<void> => {
      const { id } = job;
      this.#running.set(id, slot);
      await run(job, slot);
      if (this.#running.get(id) === slot) this.#running.delete(id);
      slot.release();
    };
    this.#kinds.set(kind, new Slots(concurrency, runInSlot, this.#onRoom));
  }

  add(job: Job): void {
    this.#whenDue(job, (slots) => slots.add(job, this.#depths.get(job.id) ?? 0));
  }

  /** Like `add`, for a job that may take only a lent slot. */
  offer(job: Job, depth: number): void {
    this.#depths.set(job.id, depth);
    this.#whenDue(job, (slots) => slots.offer(job, depth));
  }

  #whenDue(job: Job, enter: (slots: Slots) => void): void {
    if (this.#stopped) return;
    const delayMs = Math.min(job.dueAt - Date.now(), MAX_TIMER_MS);
    const slots = this.#kinds.get(job.kind);
    clearTimeout(this.#timers.get(job.id));
    this.#timers.delete(job.id);
    if (delayMs > 0)
      this.#timers.set(
        job.id,
        setTimeout(() => this.#whenDue(job, enter), delayMs),
      );
    else if (slots) enter(slots);
  }

  fullKinds(): string[] {
    return [...this.#kinds].filter(([, slots]) => slots.isFull).map(([kind]) => kind);
  }

  wellServed(): Pick<Job, "kind" | "owner">[] {
    return [...this.#kinds].flatMap(([kind, slots]) => slots.wellServed().map((owner) => ({ kind, owner })));
  }

  isRunning(id: string): boolean {
    return this.#running.has(id);
  }

  /** How long the chain of waiters is above an operation that is waited for. */
  depthOf(id: string): number {
    return this.#depths.get(id) ?? 1;
  }

  remove(id: string): void {
    clearTimeout(this.#timers.get(id));
    this.#timers.delete(id);
    this.#depths.delete(id);
    for (const slots of this.#kinds.values()) slots.remove(id);
  }

  releaseSlot(id: string): void {
    this.#running.get(id)?.release();
  }

  lend(waiterId: string, awaitedId: string): () => void {
    const slot = this.#running.get(waiterId);
    if (!slot) return () => {};
    const depth = (this.#depths.get(waiterId) ?? 0) + 1;
    this.#depths.set(awaitedId, depth);
    for (const slots of this.#kinds.values()) slots.markAwaited(awaitedId, depth);
    return slot.lend();
  }

  announce(operation: Operation): void {
    this.#listeners.emit(operation);
  }

  listen(listener: (operation: Operation) => void): () => void {
    return this.#listeners.add(listener);
  }

  stop(): void {
    this.#stopped = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
    for (const slots of this.#kinds.values()) slots.clear();
  }
}
