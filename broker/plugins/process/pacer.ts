import { setTimeout as sleep } from "node:timers/promises";

const TURN_MS = 2;
const REST_PER_WORK = 4;
/** On a busy machine, work can seem to take far longer than it did. */
const MAX_REST_MS = 50;

/** Holds work whose amount a plugin chooses to short turns, and to about a fifth of the event loop's time. */
export class Pacer {
  #workedMs = 0;

  /** Counts the time since `startedAt` as work, and rests if a turn's worth has added up. */
  async rest(startedAt: number, { briefly = false } = {}): Promise<void> {
    this.#workedMs += performance.now() - startedAt;
    if (this.#workedMs < TURN_MS) return;
    const restMs = briefly ? 0 : Math.min(this.#workedMs * REST_PER_WORK, MAX_REST_MS);
    this.#workedMs = 0;
    await sleep(restMs);
  }
}
