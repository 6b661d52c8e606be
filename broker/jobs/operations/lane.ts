import TinyQueue from "tinyqueue";
import type { Ticket } from "./queue.js";

interface Entry {
  readonly ticket: Ticket;
  /** How long the chain of running operations is that waits for it. */
  readonly depth: number;
}

/** The due operations of one kind, and its slots. */
export class Lane {
  readonly #concurrency: number;
  readonly #run: (id: string) => Promise<void>;
  readonly #onRoom: () => void;
  readonly #due = new Map<string, Ticket>();
  /** An entry counts only while its ticket is in `#due`, since a heap cannot remove one. */
  readonly #inOrder = new TinyQueue<Entry>([], byTurn);
  /** Deepest first, which ends chains of waiters instead of beginning more. */
  readonly #awaited = new TinyQueue<Entry>([], (a, b) => b.depth - a.depth || byTurn(a, b));
  #running = 0;
  #waiting = 0;

  constructor(concurrency: number, run: (id: string) => Promise<void>, onRoom: () => void) {
    this.#onRoom = onRoom;
    this.#concurrency = concurrency;
    this.#run = run;
  }

  add(ticket: Ticket, depth: number): void {
    this.#due.set(ticket.id, ticket);
    this.#inOrder.push({ ticket, depth: 0 });
    if (depth > 0) this.#awaited.push({ ticket, depth });
    this.#fill();
  }

  /** Lets it run in a waiter's slot only. */
  offer(ticket: Ticket, depth: number): void {
    if (!this.#due.has(ticket.id)) this.#due.set(ticket.id, ticket);
    this.markAwaited(ticket.id, depth);
  }

  get isFull(): boolean {
    return this.#running >= this.#concurrency;
  }

  remove(id: string): void {
    this.#due.delete(id);
  }

  clear(): void {
    this.#due.clear();
  }

  markAwaited(id: string, depth: number): void {
    const ticket = this.#due.get(id);
    if (ticket) this.#awaited.push({ ticket, depth });
    this.#fill();
  }

  /** One of the lane's running operations began, or ceased, to wait. */
  countWaiting(change: 1 | -1): void {
    this.#waiting += change;
    this.#fill();
  }

  /** A waiter's slot goes only to what is waited for, or a backlog of waiters would all start at once. */
  #fill(): void {
    while (this.#running - this.#waiting < this.#concurrency) {
      const ticket = this.#take(this.#running < this.#concurrency ? this.#inOrder : this.#awaited);
      if (!ticket) break;
      this.#running += 1;
      void this.#run(ticket.id).finally(() => {
        this.#running -= 1;
        this.#fill();
        if (this.#running === this.#concurrency - 1) this.#onRoom();
      });
    }
    if (this.#due.size === 0) for (const heap of [this.#inOrder, this.#awaited]) while (heap.pop());
  }

  #take(heap: TinyQueue<Entry>): Ticket | undefined {
    for (let entry = heap.pop(); entry; entry = heap.pop()) {
      const { ticket } = entry;
      if (this.#due.get(ticket.id) !== ticket) continue;
      this.#due.delete(ticket.id);
      return ticket;
    }
    return undefined;
  }
}

/** Ids are in the order of queueing. */
function byTurn({ ticket: a }: Entry, { ticket: b }: Entry): number {
  return b.priority - a.priority || (a.id < b.id ? -1 : 1);
}
