import type { Operation } from "#gen/operations";
import { Listeners } from "../../base/listeners.js";
import { Lane } from "./lane.js";
import type { Queue, Ticket } from "./queue.js";

/** A longer timer would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

interface Slot {
  readonly lane: Lane;
  waits: number;
}

/** The queue of a broker that has its database to itself. It is rebuilt from the table at each start. */
export class LocalQueue implements Queue {
  readonly #lanes = new Map<string, Lane>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #slots = new Map<string, Slot>();
  /** For each operation that a running one waits for, the length of that chain of waiters. */
  readonly #depths = new Map<string, number>();
  readonly #listeners = new Listeners<Operation>();
  readonly #onRoom: () => void;
  #stopped = false;

  /** `onRoom` is called when a kind whose slots were all taken has one free. */
  constructor(onRoom: () => void = () => {}) {
    this.#onRoom = onRoom;
  }

  serve(kind: string, concurrency: number, run: (id: string) => Promise<void>): void {
    const runInSlot = async (id: string): Promise<void> => {
      const slot = { lane, waits: 0 };
      this.#slots.set(id, slot);
      await run(id);
      if (this.#slots.get(id) === slot) this.#slots.delete(id);
      // A wait may outlive the operation that began it.
      const waits = slot.waits;
      slot.waits = 0;
      if (waits > 0) lane.countWaiting(-1);
    };
    const lane: Lane = new Lane(concurrency, runInSlot, this.#onRoom);
    this.#lanes.set(kind, lane);
  }

  add(ticket: Ticket): void {
    this.#whenDue(ticket, (lane) => lane.add(ticket, this.#depths.get(ticket.id) ?? 0));
  }

  /** Like `add`, for one that may only take a waiter's slot. */
  offer(ticket: Ticket, depth: number): void {
    this.#depths.set(ticket.id, depth);
    this.#whenDue(ticket, (lane) => lane.offer(ticket, depth));
  }

  #whenDue(ticket: Ticket, enter: (lane: Lane) => void): void {
    if (this.#stopped) return;
    const delayMs = Math.min(ticket.dueAt - Date.now(), MAX_TIMER_MS);
    const lane = this.#lanes.get(ticket.kind);
    clearTimeout(this.#timers.get(ticket.id));
    this.#timers.delete(ticket.id);
    if (delayMs > 0)
      this.#timers.set(
        ticket.id,
        setTimeout(() => this.#whenDue(ticket, enter), delayMs),
      );
    else if (lane) enter(lane);
  }

  fullKinds(): string[] {
    return [...this.#lanes].filter(([, lane]) => lane.isFull).map(([kind]) => kind);
  }

  isRunning(id: string): boolean {
    return this.#slots.has(id);
  }

  /** Of an operation that is waited for. */
  depthOf(id: string): number {
    return this.#depths.get(id) ?? 1;
  }

  remove(id: string): void {
    clearTimeout(this.#timers.get(id));
    this.#timers.delete(id);
    this.#depths.delete(id);
    for (const lane of this.#lanes.values()) lane.remove(id);
  }

  lend(waiterId: string, awaitedId: string): () => void {
    const slot = this.#slots.get(waiterId);
    if (!slot) return () => {};
    const depth = (this.#depths.get(waiterId) ?? 0) + 1;
    this.#depths.set(awaitedId, depth);
    for (const lane of this.#lanes.values()) lane.markAwaited(awaitedId, depth);
    if (++slot.waits === 1) slot.lane.countWaiting(1);
    return () => {
      if (slot.waits > 0 && --slot.waits === 0) slot.lane.countWaiting(-1);
    };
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
    for (const lane of this.#lanes.values()) lane.clear();
  }
}
