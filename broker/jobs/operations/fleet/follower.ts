import type { Logger } from "pino";
import type { Store } from "../../../store/store.js";
import { jobOf } from "../queue.js";
import { readRows } from "../reads.js";
import { toOperation } from "../row.js";
import type { Runner } from "../runner.js";
import type { Watchers } from "../watchers.js";
import { CHANGED, type FleetQueue } from "./fleet-queue.js";

interface FollowerDeps {
  readonly store: Store;
  readonly log: Logger;
  readonly queue: FleetQueue;
  readonly runner: Runner;
  readonly watchers: Watchers;
}

/** Brings what other brokers did to the operations that this one runs, watches or waits for. */
export class Follower {
  readonly #deps: FollowerDeps;
  readonly #stale = new Set<string>();
  #reading = false;

  constructor(deps: FollowerDeps) {
    const { store, queue, runner, watchers } = deps;
    this.#deps = deps;
    store.notices.listen(CHANGED, (id) => {
      if (id === undefined) this.refreshAll();
      else if (watchers.has(id) || runner.attempts.has(id) || queue.follows(id)) this.#refresh([id]);
    });
  }

  /** A broker may die between a commit and its notice. */
  refreshAll(): void {
    const { queue, runner, watchers } = this.#deps;
    this.#refresh([...watchers.ids(), ...runner.attempts.keys(), ...queue.followed()]);
  }

  #refresh(ids: string[]): void {
    for (const id of ids) this.#stale.add(id);
    if (!this.#reading) void this.#readStale();
  }

  async #readStale(): Promise<void> {
    this.#reading = true;
    while (this.#stale.size > 0) {
      const ids = [...this.#stale];
      this.#stale.clear();
      await this.#read(ids).catch((err: unknown) => this.#deps.log.debug({ err }, "operations_not_read"));
    }
    this.#reading = false;
  }

  async #read(ids: string[]): Promise<void> {
    const { store, queue, runner, watchers } = this.#deps;
    // Only an attempt that had begun before the read can be judged by it.
    const begun = new Map(ids.map((id) => [id, runner.attempts.get(id)?.number]));
    const rows = new Map((await store.read((db) => readRows(db, ids))).map((row) => [row.id, row]));
    for (const id of ids) {
      const row = rows.get(id);
      const attempt = runner.attempts.get(id);
      if (attempt?.number !== undefined && attempt.number === begun.get(id)) attempt.abortUnlessCurrent(row);
      queue.learn(id, row?.state === "queued" ? jobOf(row) : undefined);
      if (!row) watchers.tellDeleted(id);
      // This broker's own attempts tell their watchers first hand.
      else if (attempt?.number === undefined || attempt.signal.aborted) watchers.tellIfNew(toOperation(row));
    }
  }
}
