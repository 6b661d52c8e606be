import { setTimeout as sleep } from "node:timers/promises";
import type { Knex } from "knex";
import { deferred, unlessAborted, within } from "../../base/waiting.js";
import { droppedUntil, lastSequence, readEvents, type StoredEvent } from "../../store/events.js";
import type { Requester } from "../../store/readers.js";
import type { Store } from "../../store/store.js";
import type { Reads } from "../access/read-set.js";

export interface HydratedEvent extends StoredEvent {
  /** What a reader gets with the data that was filled in. */
  readonly reads?: Reads;
}

export interface EventPage {
  readonly events: HydratedEvent[];
  /** The sequence to go on after. It stays as it was at the end of the log. */
  readonly cursor: number;
  /** Events left the log before they were read. */
  readonly missed: boolean;
}

/** Fills in the data that the log leaves out. It gives only the first of the events if that is large. */
export type Hydrate = (db: Knex, events: StoredEvent[]) => Promise<HydratedEvent[]>;

/** Waiting this long lets a burst of writes share one read. */
const DEBOUNCE_MS = 25;
/** Only this broker's commits wake it, so it polls for those of others. */
const POLL_MS = 250;

/** The log as it grows, for those who read it in order. */
export class EventFeed {
  readonly #store: Store;
  readonly #hydrate: Hydrate;
  #commit = deferred<void>();
  #hasCommitted = true;
  #looking: Promise<number> | undefined;

  constructor(store: Store, hydrate: Hydrate) {
    this.#store = store;
    this.#hydrate = hydrate;
    store.onCommit(() => {
      this.#hasCommitted = true;
      this.#commit.resolve();
    });
  }

  page(after: number, wanted: (event: StoredEvent) => boolean, requester?: Requester): Promise<EventPage> {
    return this.#store.read(async (db) => {
      const next = await readEvents(db, ">", after);
      const dropped = next[0]?.sequence === after + 1 ? 0 : await droppedUntil(db);
      const chosen = next.filter(wanted);
      const events = await this.#hydrate(db, chosen);
      const last = (events.length < chosen.length ? events : next).at(-1);
      const cursor = Math.max(last?.sequence ?? dropped, after);
      // Only now is it known on which sources a memory rests.
      return { events: events.filter(wanted), cursor, missed: dropped > after };
    }, requester);
  }

  /** Resolves once there may be an event after the sequence. Those who wait share each look at the log. */
  async grownPast(sequence: number, signal: AbortSignal): Promise<void> {
    // The look that is under way may have begun before the commit that this waiter has missed.
    this.#hasCommitted = true;
    this.#commit.resolve();
    for (let last = 0; last <= sequence; ) {
      this.#looking ??= this.#look().finally(() => {
        this.#looking = undefined;
      });
      last = await unlessAborted(signal, this.#looking);
    }
  }

  async #look(): Promise<number> {
    const { promise } = this.#commit;
    if (!this.#hasCommitted) await (this.#store.notices.isShared ? within(POLL_MS, promise) : promise);
    await sleep(DEBOUNCE_MS);
    this.#hasCommitted = false;
    this.#commit = deferred();
    return this.#store.read(lastSequence);
  }
}
