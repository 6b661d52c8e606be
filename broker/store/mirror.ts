import { messageOf, type TenonError } from "#sdk/errors";
import { brokerError, hasReason } from "../base/errors.js";
import { Sequence } from "../base/waiting.js";
import type { Work } from "./engine.js";
import type { Store } from "./store.js";
import type { WriteCost } from "./writer.js";

const RETRY_MS = 250;
const WRITE_AGAIN_MS = 1000;

/**
 * For a change that takes rights away, which holds in the cache although its write failed. Repeats the write
 * until it succeeds or the database is closed, and gives the error that tells the caller so.
 */
export function storeLater(change: string, cause: unknown, write: () => Promise<unknown>): TenonError {
  const tryLater = (): void => {
    setTimeout(() => {
      write().catch((error: unknown) => hasReason(error, "DATABASE_CLOSED") || tryLater());
    }, WRITE_AGAIN_MS).unref();
  };
  tryLater();
  const message = `${change} on this broker, but that is not yet stored: ${messageOf(cause)}. The broker stores it as soon as it can. Until then a restart would undo it, and no other broker knows of it`;
  return brokerError("NOT_YET_STORED", message, { cause });
}

/** Keeps a cache in step with the database, whichever broker changes it. */
export class Mirror {
  readonly #store: Store;
  readonly #topic: string;
  readonly #load: () => Promise<void>;
  readonly #loads = new Sequence();
  #nextLoad: Promise<void> | undefined;
  #changes = 0;
  /** Set while a change is known of that the cache may lack. */
  #behindSinceMs: number | undefined;
  #retry: NodeJS.Timeout | undefined;

  /** `load` reads the whole cache again, and never runs twice at once. Call `reload` for the first time. */
  constructor(store: Store, topic: string, load: () => Promise<void>) {
    this.#store = store;
    this.#topic = topic;
    this.#load = load;
    store.notices.listen(topic, () => void this.#follow().catch(() => {}));
  }

  /** How long ago the cache was last known to be right. */
  ageMs(): number {
    const behindMs = this.#behindSinceMs === undefined ? 0 : performance.now() - this.#behindSinceMs;
    return Math.max(behindMs, this.#store.notices.silenceMs());
  }

  /** The other brokers are told with the commit, and this one's cache has the change once it resolves. */
  async write<Result>(work: Work<Result>, cost?: WriteCost): Promise<Result> {
    const result = await this.#store
      .write(async (db) => {
        await this.#store.notices.sendWith(db, this.#topic);
        return work(db);
      }, cost)
      .catch((error: unknown) => {
        // It may have been stored all the same.
        if (hasReason(error, "DATABASE_AWAY")) this.#follow().catch(() => {});
        throw error;
      });
    await this.#follow();
    return result;
  }

  /** Those who ask while a load runs share the next one. */
  reload(): Promise<void> {
    this.#nextLoad ??= this.#loads.run(async () => {
      this.#nextLoad = undefined;
      const changes = this.#changes;
      const startedAtMs = performance.now() - this.#store.notices.silenceMs();
      await this.#load();
      this.#behindSinceMs = changes === this.#changes ? undefined : startedAtMs;
    });
    return this.#nextLoad;
  }

  /** For a decision that cannot wait for a notice that may be on its way. */
  async catchUp(): Promise<void> {
    if (this.#store.notices.isShared) await this.reload();
  }

  /** Retries after a failure, since no second notice will come. */
  async #follow(): Promise<void> {
    this.#changes++;
    this.#behindSinceMs ??= performance.now() - this.#store.notices.silenceMs();
    try {
      await this.reload();
    } catch (error) {
      clearTimeout(this.#retry);
      if (!hasReason(error, "DATABASE_CLOSED"))
        this.#retry = setTimeout(() => this.#follow().catch(() => {}), RETRY_MS).unref();
      throw error;
    }
  }
}
