import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 4;

/**
 * Gives each owner's new requests a slice of each turn of the event loop. Thousands that came at once would
 * otherwise make one long turn, and another's request takes several turns.
 */
export class Turns {
  /** When each owner's first request of this turn began. */
  readonly #beganAt = new Map<string, number>();
  readonly #backlogs = new Map<string, (() => void)[]>();

  /** It gives a promise only if the request has to wait. An owner's requests keep their order. */
  wait(owner: string): Promise<void> | undefined {
    const backlog = this.#backlogs.get(owner);
    if (backlog) return new Promise((begin) => backlog.push(begin));
    const beganAt = this.#beganAt.get(owner);
    if (beganAt === undefined) {
      if (this.#beganAt.size === 0) setImmediate(() => this.#beganAt.clear());
      this.#beganAt.set(owner, performance.now());
    } else if (performance.now() - beganAt > SLICE_MS) {
      return new Promise((begin) => void this.#drain(owner, [begin]));
    }
    return undefined;
  }

  async #drain(owner: string, backlog: (() => void)[]): Promise<void> {
    this.#backlogs.set(owner, backlog);
    while (backlog.length > 0) {
      await nextTurn();
      const endsAt = performance.now() + SLICE_MS;
      while (backlog.length > 0 && performance.now() < endsAt) {
        backlog.shift()?.();
        // A tick comes after all the promises that the request has set going, so their time is counted too.
        await new Promise(process.nextTick);
      }
    }
    this.#backlogs.delete(owner);
  }
}
