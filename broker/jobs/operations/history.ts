import type { Knex } from "knex";
import type { Logger } from "pino";
import type { Store } from "../../store/store.js";

/** Long enough for an operation's waiters to have read its output. */
const GRACE_MS = 1000;
/** Each may take thousands of children with it. */
const DELETED_PER_WRITE = 50;

/** Keeps the operations that ended last, with their children, and deletes the rest. */
export class History {
  readonly #store: Store;
  readonly #keep: number;
  readonly #log: Logger;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(store: Store, keep: number, log: Logger) {
    this.#store = store;
    this.#keep = keep;
    this.#log = log;
  }

  trimSoon(): void {
    if (this.#stopped) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#trim().catch((err: unknown) => this.#log.warn({ err }, "operation_history_not_trimmed"));
    }, GRACE_MS);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #trim(): Promise<void> {
    while (!this.#stopped) {
      const excess = await this.#store.read((db) => this.#excess(db));
      const ids = excess
        .filter(({ ended_at }) => Number(ended_at) <= Date.now() - GRACE_MS)
        .map(({ id }) => id);
      if (ids.length > 0) await this.#store.write((db) => db("operations").whereIn("id", ids).delete());
      else return excess.length > 0 ? this.trimSoon() : undefined;
    }
  }

  #excess(db: Knex): Promise<{ id: string; ended_at: number | string }[]> {
    return db("operations")
      .whereNull("parent_id")
      .whereNotNull("ended_at")
      .orderBy("ended_at", "desc")
      .offset(this.#keep)
      .limit(DELETED_PER_WRITE)
      .select("id", "ended_at");
  }
}
