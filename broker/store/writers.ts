import { Listeners } from "../base/listeners.js";
import type { Engine } from "./engine.js";
import { COMMON } from "./scopes.js";
import { type BatchWrite, type WriteCost, Writer } from "./writer.js";

/** Gives each write to the writer of its scopes. A database that takes one write at a time has one writer. */
export class Writers {
  readonly commits = new Listeners();
  readonly #engine: Engine;
  readonly #lockWaitMs: number;
  readonly #writers = new Map<string, Writer>();

  constructor(engine: Engine, lockWaitMs: number) {
    this.#engine = engine;
    this.#lockWaitMs = lockWaitMs;
  }

  submit<Item, Result>(write: BatchWrite<Item, Result>, item: Item, cost: WriteCost = {}): Promise<Result> {
    const scopes = (this.#engine.locksByScope && cost.scopes) || [COMMON];
    const key = scopes.join();
    let writer = this.#writers.get(key);
    if (!writer) {
      for (const [other, { isIdle }] of this.#writers) if (isIdle) this.#writers.delete(other);
      writer = new Writer((work) => this.#engine.transact(work, scopes), this.commits, this.#lockWaitMs);
      this.#writers.set(key, writer);
    }
    return writer.submit(write, item, cost);
  }

  async finish(): Promise<void> {
    await Promise.all(Array.from(this.#writers.values(), (writer) => writer.finish()));
  }
}
