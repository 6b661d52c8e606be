import type { Logger } from "pino";
import type { Operation } from "#gen/operations";
import { within } from "../../../base/waiting.js";
import type { Fleet } from "../../../store/fleet.js";
import type { Store } from "../../../store/store.js";
import { LocalQueue } from "../local-queue.js";
import { type Queue, type Ticket, ticketOf } from "../queue.js";
import { readRows } from "../reads.js";
import { hasEnded } from "../row.js";
import { Outbox } from "./outbox.js";
import type { Peers } from "./peers.js";

/** Its payload is the id of an operation whose row has changed. */
export const CHANGED = "operation";
/** Its payload is an `Awaited`. */
const AWAITED = "operation_awaited";
const LAST_SEND_MS = 2000;

interface Awaited {
  readonly ticket: Ticket;
  readonly depth: number;
}

interface SharedQueueParts {
  readonly store: Store;
  readonly fleet: Fleet;
  readonly peers: Peers;
  readonly log: Logger;
  canRun(route: string): boolean;
}

/**
 * The queue of brokers that share a database. Each takes a ticket from the common line only when it has
 * a slot for it. A ticket may come twice, or be lost: the table decides who starts an operation.
 */
export class SharedQueue implements Queue {
  readonly #parts: SharedQueueParts;
  readonly #local = new LocalQueue(() => this.#parts.fleet.lookAgain());
  readonly #outbox: Outbox;
  /** What this broker's operations wait for, and how many times. */
  readonly #awaited = new Map<string, number>();
  /** What waits here for a lent slot, and may start elsewhere first. */
  readonly #offered = new Set<string>();
  #stopped: Promise<void> | undefined;

  constructor(parts: SharedQueueParts) {
    this.#parts = parts;
    this.#outbox = new Outbox(parts.fleet, parts.log);
    parts.store.notices.listen(AWAITED, (payload) => {
      if (payload) this.#offer(JSON.parse(payload));
    });
  }

  serve(kind: string, concurrency: number, run: (id: string) => Promise<void>): void {
    this.#local.serve(kind, concurrency, run);
  }

  startTaking(): void {
    const { fleet, peers, canRun } = this.#parts;
    if (this.#stopped) return;
    fleet.startTaking({
      unwanted: () => [...this.#local.fullKinds(), ...[...peers.routes].filter((route) => !canRun(route))],
      take: (ticket) => void this.#take(ticket),
    });
  }

  add(ticket: Ticket): void {
    this.#outbox.set(ticket.id, ticket);
    if (this.#awaited.has(ticket.id)) this.#callFor(ticket);
    this.startTaking();
  }

  remove(id: string): void {
    if (!this.#local.isRunning(id)) this.#outbox.set(id, undefined);
    this.#offered.delete(id);
    this.#local.remove(id);
  }

  lend(waiterId: string, awaitedId: string): () => void {
    const { store, log } = this.#parts;
    const takeBack = this.#local.lend(waiterId, awaitedId);
    this.#awaited.set(awaitedId, (this.#awaited.get(awaitedId) ?? 0) + 1);
    store
      .read((db) => readRows(db, [awaitedId]))
      .then(([row]) => row?.state === "queued" && this.#callFor(ticketOf(row)))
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
      this.#parts.store.notices.send(CHANGED, operation.id);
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

  /** Acts on what the table says of one: its ticket if it is queued. */
  learn(id: string, ticket: Ticket | undefined): void {
    if (ticket) {
      if (this.#awaited.has(id)) this.#callFor(ticket);
    } else if (!this.#local.isRunning(id)) {
      this.#offered.delete(id);
      this.#local.remove(id);
    }
  }

  stop(): void {
    this.#local.stop();
    this.#stopped ??= this.#parts.fleet.stopTaking();
  }

  async close(): Promise<void> {
    await this.#stopped;
    await within(LAST_SEND_MS, this.#outbox.sent());
  }

  async #take(ticket: Ticket): Promise<void> {
    const { peers, canRun } = this.#parts;
    const { id, route } = ticket;
    // What no broker can run is started all the same, and fails as it would on one.
    const isForAnother =
      !canRun(route) &&
      (await peers.read().then(
        () => peers.routes.has(route),
        () => true,
      ));
    if (isForAnother || this.#stopped) this.#outbox.set(id, ticket);
    else if (!this.#local.isRunning(id)) this.#local.add(ticket);
  }

  /** Any broker's slots may all be held by waiters, and then it takes nothing from the line. */
  #callFor(ticket: Ticket): void {
    const awaited = { ticket, depth: this.#local.depthOf(ticket.id) };
    this.#offer(awaited);
    this.#parts.store.notices.send(AWAITED, JSON.stringify(awaited));
  }

  #offer({ ticket, depth }: Awaited): void {
    if (!this.#parts.canRun(ticket.route) || this.#local.isRunning(ticket.id)) return;
    this.#offered.add(ticket.id);
    this.#local.offer(ticket, depth);
  }
}
