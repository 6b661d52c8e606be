import type { Operation } from "#gen/operations";
import type { Job } from "../../store/fleet.js";
import { fromColumn } from "../../store/rows.js";
import type { Row } from "./row.js";

/** What the queue knows of an operation. The table holds the rest, and is the truth. */
export type Ticket = Job;

export function ticketOf({ id, kind, name, priority, due_at }: Row): Ticket {
  const route = kind === "tool" ? toolRoute(fromColumn(name)) : kindRoute(kind);
  return { id, kind, route, priority, dueAt: Number(due_at) };
}

export function toolRoute(id: string): string {
  return `tool:${id}`;
}

export function kindRoute(kind: string): string {
  return `kind:${kind}`;
}

/** Says which operation this broker runs next, and carries word of changes. */
export interface Queue {
  /** Has `run` called for each ticket of the kind in its turn. The slot is taken until that settles. */
  serve(kind: string, concurrency: number, run: (id: string) => Promise<void>): void;
  add(ticket: Ticket): void;
  remove(id: string): void;
  /** Lets one operation run in the slot of another that waits for it, until the result is called. */
  lend(waiterId: string, awaitedId: string): () => void;
  /** Tells this broker's listeners, and the other brokers, of an operation as it now is, without input and output. */
  announce(operation: Operation): void;
  listen(listener: (operation: Operation) => void): () => void;
  /** Starts nothing more. */
  stop(): void;
}
