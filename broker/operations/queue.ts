import type { Operation } from "#gen/operations";

/** What the queue knows of an operation. The table holds the rest, and is the truth. */
export interface Ticket {
  readonly id: string;
  readonly kind: string;
  readonly priority: number;
  /** In epoch milliseconds. */
  readonly dueAt: number;
}

/** Says which operation this broker runs next, and carries word of changes. */
export interface Queue {
  /** Has `run` called for each ticket of the kind in its turn. The slot is taken until that settles. */
  serve(kind: string, concurrency: number, run: (id: string) => Promise<void>): void;
  add(ticket: Ticket): void;
  remove(id: string): void;
  /** Lets one operation run in the slot of another that waits for it, until the result is called. */
  lend(waiterId: string, awaitedId: string): () => void;
  /** Tells every broker's listeners of an operation as it now is, without input and output. */
  announce(operation: Operation): void;
  listen(listener: (operation: Operation) => void): () => void;
  /** Starts nothing more. */
  stop(): void;
}
