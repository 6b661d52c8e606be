import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";

const SLICE_MS = 4;
/** For an owner that is alone, since waiting costs each request more than the rest of its way in. */
const LONE_SLICE_MS = 25;
/** Between the slices of a long backlog, for others' requests, which take a turn for each database statement. */
const REST_MS = 3 * SLICE_MS;
/** A shorter backlog is over too soon to be worth a rest. */
const LONG_BACKLOG = 128;
/** How long the event loop counts as shared after another owner's request. */
const SHARED_FOR_MS = 1000;

/**
 * Gives each owner's new requests a slice of each turn of the event loop. Thousands that came at once would
 * otherwise make one long turn, and another's request takes several turns.
 */
export class Turns {
  /** When each owner's first request of this turn began. */
  readonly #beganAt = new Map<string, number>();
  readonly #backlogs = new Map<string, (() => void)[]>();
  #lastOwner: string | undefined;
  #sharedUntil = 0;

  /** It gives a promise only if the request has to wait. An owner's requests keep their order. */
  wait(owner: string): Promise<void> | undefined {
    const now = performance.now();
    if (owner !== (this.#lastOwner ?? owner)) this.#sharedUntil = now + SHARED_FOR_MS;
    this.#lastOwner = owner;
    const backlog = this.#backlogs.get(owner);
    if (backlog) return new Promise((begin) => backlog.push(begin));
    const beganAt = this.#beganAt.get(owner);
    if (beganAt === undefined) {
      if (this.#beganAt.size === 0) setImmediate(() => this.#beganAt.clear());
      this.#beganAt.set(owner, now);
    } else if (now - beganAt > (now < this.#sharedUntil ? SLICE_MS : LONE_SLICE_MS)) {
      return new Promise((begin) => void this.#drain(owner, [begin]));
    }
    return undefined;
  }

  async #drain(owner: string, backlog: (() => void)[]): Promise<void> {
    this.#backlogs.set(owner, backlog);
    while (backlog.length > 0) {
      const shouldRest = backlog.length > LONG_BACKLOG && performance.now() < this.#sharedUntil;
      await (shouldRest ? sleep(REST_MS) : nextTurn());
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
