import type { Operation } from "#gen/operations";
import type { Job } from "../../store/fleet.js";
import { fromColumn } from "../../store/rows.js";
import { quarantineOf } from "./quarantine.js";
import { payerOf, queuedAt, type Row, storedCallerOf } from "./row.js";
import type { Slot } from "./slots.js";

/** A longer timer would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** What the queue knows of an operation. The table holds the rest, and is the truth. */
export function jobOf(row: Row): Job {
  const { id, kind, name, priority } = row;
  return {
    ...{ id, kind, owner: payerOf(row), priority },
    route: kind === "tool" ? toolRoute(fromColumn(name)) : kindRoute(kind),
    inputBytes: row.input_bytes + row.state_bytes,
    depth: storedCallerOf(row).depth ?? 0,
    quarantine: quarantineOf(row),
    queuedAt: queuedAt(row),
    dueAt: Number(row.due_at),
  };
}

export function toolRoute(id: string): string {
  return `tool:${id}`;
}

export function kindRoute(kind: string): string {
  return `kind:${kind}`;
}

/** Says which operation this broker runs next, and tells of changes. */
export interface Queue {
  /** Has `run` called for each job of the kind in its turn. The job holds a slot until that settles. */
  serve(kind: string, concurrency: number, run: (job: Job, slot: Slot) => Promise<void>): void;
  add(job: Job): void;
  remove(id: string): void;
  /** Frees the slot of a running operation that will only wait from now on. */
  releaseSlot(id: string): void;
  /** Lets one operation run in the slot of another that waits for it, until the result is called. */
  lend(waiterId: string, awaitedId: string): () => void;
  /** Tells this broker's listeners, and the other brokers, of an operation as it now is, without input and output. */
  announce(operation: Operation): void;
  listen(listener: (operation: Operation) => void): () => void;
  /** Starts nothing more. */
  stop(): void;
}
