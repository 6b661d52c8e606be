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
  /** After `release`, resolves when the operation has a slot again. It never does if the job is removed. */
  regain(): Promise<void>;
}

/**
 * The slots of one kind of operation, and the due jobs that wait for one. A free slot goes to the owner that
 * holds fewest, and to that owner's jobs in their order.
 */
export class Slots {
  readonly #concurrency: number;
  readonly #run: (job: Job, slot: Slot) => void;
  readonly #onRoom: () => void;
  readonly #due = new Map<string, Job>();
  /**
   * Each owner's jobs, with the owner that was served longest ago first. An entry counts only while its job
   * is in `#due`, since a heap cannot remove one.
   */
  readonly #byOwner = new Map<string, TinyQueue<Entry>>();
  /** The deepest goes first, which ends chains of waiters instead of beginning more. */
  readonly #awaited = new TinyQueue<Entry>([], (a, b) => b.depth - a.depth || byTurn(a, b));
  readonly #held = new Set<Slot>();
  readonly #heldBy = new Map<string, number>();
  #lastServed: string | undefined;
  /** What gives each job that waits to regain its slot that slot. */
  readonly #regaining = new Map<string, () => void>();
  /** A job may release its slot at once, and thousands of those must not nest. */
  #isFilling = false;
  /** The held slots that are lent, each with its number of waits. */
  readonly #lent = new Map<Slot, number>();

  constructor(concurrency: number, run: (job: Job, slot: Slot) => void, onRoom: () => void) {
    this.#concurrency = concurrency;
    this.#run = run;
    this.#onRoom = onRoom;
  }

  get isFull(): boolean {
    return this.#held.size >= this.#concurrency;
  }

  /** The owners that hold what would be their share if one more came, counting the job that started last. */
  wellServed(): string[] {
    const counts = new Map(this.#heldBy);
    if (this.#lastServed !== undefined) counts.set(this.#lastServed, (counts.get(this.#lastServed) ?? 0) + 1);
    const share = this.#concurrency / (counts.size + 1);
    return [...counts].flatMap(([owner, held]) => (held >= share ? [owner] : []));
  }

  add(job: Job, depth: number): void {
    this.#due.set(job.id, job);
    const jobs = this.#byOwner.get(job.owner) ?? new TinyQueue<Entry>([], byTurn);
    this.#byOwner.set(job.owner, jobs);
    jobs.push({ job, depth: 0 });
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
    this.#regaining.delete(id);
  }

  clear(): void {
    this.#due.clear();
  }

  /** A lent slot goes only to what is waited for, or a backlog of waiters would all start at once. */
  #fill(): void {
    if (this.#isFilling) return;
    this.#isFilling = true;
    while (this.#held.size - this.#lent.size < this.#concurrency) {
      const job = this.isFull ? this.#take(this.#awaited) : this.#takeFairly();
      if (!job) break;
      const regain = this.#regaining.get(job.id);
      this.#regaining.delete(job.id);
      if (regain) regain();
      else this.#run(job, this.#slotFor(job));
    }
    this.#isFilling = false;
    if (this.#due.size > 0) return;
    this.#byOwner.clear();
    while (this.#awaited.pop());
  }

  #takeFairly(): Job | undefined {
    // Of owners that hold the same, the one that was served last goes last, even if it had no jobs left then.
    const rank = (owner: string): number =>
      (this.#heldBy.get(owner) ?? 0) + (owner === this.#lastServed ? 0.5 : 0);
    while (this.#byOwner.size > 0) {
      const [owner, jobs] = [...this.#byOwner].reduce((best, next) =>
        rank(next[0]) < rank(best[0]) ? next : best,
      );
      const job = this.#take(jobs);
      this.#byOwner.delete(owner);
      if (jobs.length > 0) this.#byOwner.set(owner, jobs);
      if (job) return job;
    }
    return undefined;
  }

  #countHeld(owner: string, change: 1 | -1): void {
    const held = (this.#heldBy.get(owner) ?? 0) + change;
    if (held > 0) this.#heldBy.set(owner, held);
    else this.#heldBy.delete(owner);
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

  #slotFor(job: Job): Slot {
    const { owner } = job;
    const hold = (): void => {
      this.#held.add(slot);
      this.#countHeld(owner, 1);
      this.#lastServed = owner;
    };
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
        this.#countHeld(owner, -1);
        this.#fill();
        if (this.#held.size === this.#concurrency - 1) this.#onRoom();
      },
      regain: () =>
        new Promise((resolve) => {
          this.#regaining.set(job.id, () => resolve(hold()));
          // It may take a lent slot, since what is awaited may need the memory that it holds by now.
          this.add(job, 1);
        }),
    };
    hold();
    return slot;
  }
}

/** Ids are in the order of queueing. */
function byTurn({ job: a }: Entry, { job: b }: Entry): number {
  return b.priority - a.priority || a.queuedAt - b.queuedAt || (a.id < b.id ? -1 : 1);
}
