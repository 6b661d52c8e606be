import TinyQueue from "tinyqueue";
import type { Job } from "../../store/fleet.js";

interface Entry {
  readonly job: Job;
  /** How long the chain of running operations is that waits for it. */
  readonly depth: number;
}

/** The hold that one running operation has on a slot. */
export interface Slot {
  /** Offers the slot to awaited operations until the result is called. */
  lend(): () => void;
  release(): void;
}

/** The slots of one kind of operation, and the due jobs that wait for one. */
export class Slots {
  readonly #concurrency: number;
  readonly #run: (id: string, slot: Slot) => void;
  readonly #onRoom: () => void;
  readonly #due = new Map<string, Job>();
  /** An entry counts only while its job is in `#due`, since a heap cannot remove one. */
  readonly #inOrder = new TinyQueue<Entry>([], byTurn);
  /** The deepest goes first, which ends chains of waiters instead of beginning more. */
  readonly #awaited = new TinyQueue<Entry>([], (a, b) => b.depth - a.depth || byTurn(a, b));
  readonly #held = new Set<Slot>();
  /** The held slots that are lent, each with its number of waits. */
  readonly #lent = new Map<Slot, number>();

  constructor(concurrency: number, run: (id: string, slot: Slot) => void, onRoom: () => void) {
    this.#concurrency = concurrency;
    this.#run = run;
    this.#onRoom = onRoom;
  }

  get isFull(): boolean {
    return this.#held.size >= this.#concurrency;
  }

  add(job: Job, depth: number): void {
    this.#due.set(job.id, job);
    this.#inOrder.push({ job, depth: 0 });
    if (depth > 0) this.#awaited.push({ job, depth });
    this.#fill();
  }

  /** Lets the job run, but only in a slot that is lent. */
  offer(job: Job, depth: number): void {
    if (!this.#due.has(job.id)) this.#due.set(job.id, job);
    this.markAwaited(job.id, depth);
  }

  markAwaited(id: string, depth: number): void {
    const job = this.#due.get(id);
    if (job) this.#awaited.push({ job, depth });
    this.#fill();
  }

  remove(id: string): void {
    this.#due.delete(id);
  }

  clear(): void {
    this.#due.clear();
  }

  /** A lent slot goes only to what is waited for, or a backlog of waiters would all start at once. */
  #fill(): void {
    while (this.#held.size - this.#lent.size < this.#concurrency) {
      const job = this.#take(this.isFull ? this.#awaited : this.#inOrder);
      if (!job) break;
      this.#run(job.id, this.#hold());
    }
    if (this.#due.size === 0) for (const heap of [this.#inOrder, this.#awaited]) while (heap.pop());
  }

  #take(heap: TinyQueue<Entry>): Job | undefined {
    for (let entry = heap.pop(); entry; entry = heap.pop()) {
      const { job } = entry;
      if (this.#due.get(job.id) !== job) continue;
      this.#due.delete(job.id);
      return job;
    }
    return undefined;
  }

  #hold(): Slot {
    const countWaits = (change: 1 | -1): void => {
      // A wait may outlive the operation that began it.
      if (!this.#held.has(slot)) return;
      const waits = (this.#lent.get(slot) ?? 0) + change;
      if (waits > 0) this.#lent.set(slot, waits);
      else this.#lent.delete(slot);
      this.#fill();
    };
    const slot: Slot = {
      lend: () => {
        countWaits(1);
        return () => countWaits(-1);
      },
      release: () => {
        if (!this.#held.delete(slot)) return;
        this.#lent.delete(slot);
        this.#fill();
        if (this.#held.size === this.#concurrency - 1) this.#onRoom();
      },
    };
    this.#held.add(slot);
    return slot;
  }
}

/** Ids are in the order of queueing. */
function byTurn({ job: a }: Entry, { job: b }: Entry): number {
  return b.priority - a.priority || a.queuedAt - b.queuedAt || (a.id < b.id ? -1 : 1);
}
