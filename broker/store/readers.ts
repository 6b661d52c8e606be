import { brokerError } from "../base/errors.js";
import { FairShare } from "../base/fair-share.js";
import type { Connection, Work } from "./engine.js";

/** Whom a read is for. A Caller is one. */
export interface Requester {
  readonly principal: { readonly id: string };
  readonly signal?: AbortSignal | undefined;
}

/** The owner of the daemon's own reads and writes. No principal has this id. */
export const BROKER = "broker";

const TICK_MS = 25;
/** Ticks are counted rather than time, so that one stall of the event loop does not make every read long. */
const TICKS_UNTIL_LONG = 3;
const YIELDED = Symbol("yielded");

/**
 * Shares the connections that read among owners. No query tells its cost beforehand, so every read begins as
 * a short one. One that turns out long needs one of fewer places. If it gets none while every connection is
 * in use, it is interrupted, and begins again when it has a place. So one connection serves short reads.
 */
export class Readers {
  readonly #free: Connection[];
  readonly #connections: FairShare;
  readonly #longReads: FairShare;
  /** The connections whose read has to stop, each with the reason. */
  readonly #stopped = new Map<Connection, unknown>();

  constructor(connections: readonly Connection[]) {
    const places = connections.length - 1;
    this.#free = [...connections];
    this.#connections = new FairShare({ capacity: connections.length });
    this.#longReads = new FairShare({ capacity: places, maxPerOwner: Math.ceil(places / 2) });
    for (const connection of connections) {
      // An interrupt that comes between two statements does nothing, so the next one is refused here.
      connection.db.on("query", () => {
        if (this.#stopped.has(connection)) throw new Error("The read was stopped");
      });
    }
  }

  /** For the daemon's own reads, which take their turn as one owner and are never interrupted. */
  run<Result>(work: Work<Result>): Promise<Result> {
    return this.#withConnection(BROKER, undefined, ({ db }) => work(db));
  }

  /** The work may be interrupted and run again. */
  async runFor<Result>(requester: Requester, work: Work<Result>, timeoutMs: number): Promise<Result> {
    const { signal } = requester;
    const owner = requester.principal.id;
    let hasPlace = false;
    const reasonToStop = (ticks: number, elapsedMs: number): unknown => {
      if (signal?.aborted) return signal.reason;
      if (elapsedMs > timeoutMs) return tooLong(timeoutMs);
      if (hasPlace || ticks < TICKS_UNTIL_LONG) return undefined;
      hasPlace = this.#longReads.hasRoom(owner, 1);
      if (hasPlace) this.#longReads.force(owner, 1);
      return hasPlace || this.#free.length > 0 ? undefined : YIELDED;
    };
    const attempt = (): Promise<Result> =>
      this.#withConnection(owner, signal, (connection) => this.#watch(connection, work, reasonToStop));
    try {
      return await attempt();
    } catch (error) {
      if (error !== YIELDED) throw error;
      await this.#longReads.acquire(owner, 1, signal);
      hasPlace = true;
      return await attempt();
    } finally {
      if (hasPlace) this.#longReads.release(owner, 1);
    }
  }

  async #withConnection<Result>(
    owner: string,
    signal: AbortSignal | undefined,
    use: (connection: Connection) => Promise<Result>,
  ): Promise<Result> {
    await this.#connections.acquire(owner, 1, signal);
    // The last to be freed is used first, so that an idle daemon keeps few connections open.
    const connection = this.#free.pop() as Connection;
    try {
      return await use(connection);
    } finally {
      this.#free.push(connection);
      this.#connections.release(owner, 1);
    }
  }

  async #watch<Result>(
    connection: Connection,
    work: Work<Result>,
    reasonToStop: (ticks: number, elapsedMs: number) => unknown,
  ): Promise<Result> {
    const startedAtMs = performance.now();
    let ticks = 0;
    let interrupting: Promise<void> | undefined;
    const timer = setInterval(() => {
      const reason = this.#stopped.get(connection) ?? reasonToStop(++ticks, performance.now() - startedAtMs);
      if (reason === undefined) return;
      this.#stopped.set(connection, reason);
      // It is repeated at each tick, since a statement that was on its way to the database misses it.
      interrupting ??= connection
        .interrupt()
        .catch(() => {})
        .finally(() => {
          interrupting = undefined;
        });
    }, TICK_MS);
    try {
      return await work(connection.db);
    } catch (error) {
      throw this.#stopped.get(connection) ?? error;
    } finally {
      clearInterval(timer);
      if (interrupting) await interrupting;
      this.#stopped.delete(connection);
    }
  }
}

function tooLong(timeoutMs: number): Error {
  const message = `Reading from the database took more than ${timeoutMs / 1000} s (limits.read_timeout). Ask for less, or search for fewer words`;
  return brokerError("READ_TOO_LONG", message);
}
