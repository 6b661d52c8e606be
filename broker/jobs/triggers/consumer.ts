import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { parseJson } from "#sdk/json-parse";
import { brokerError } from "../../base/errors.js";
import { unlessAborted } from "../../base/waiting.js";
import type { EventFeed, HydratedEvent } from "../../policy/events/feed.js";
import { isHidden, readsIn } from "../../policy/events/visibility.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import { readSetting, writeSetting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import type { Library } from "../workflows/library.js";
import { type Armed, active } from "./armed.js";
import { EventIndex } from "./event-index.js";
import { eventValue, type Firer, type Occasion } from "./firer.js";

export interface ConsumerDeps {
  readonly store: Store;
  readonly library: Library;
  readonly feed: EventFeed;
  readonly trust: Trust;
  readonly stacks: Stacks;
  readonly firer: Firer;
}

const CURSOR = "trigger_cursor";
/** Events after the stored cursor are read again after a crash, and then found to have had their runs. */
const SAVE_INTERVAL_MS = 1000;
const CLAIM_INTERVAL_MS = 1000;
/** So many runs are stored at once, which lets them share a commit. */
const FIRINGS_AT_ONCE = 64;
/** While events set off nothing, so much time passes between pages, unless they have this many events. */
const GATHER_MS = 100;
const BUSY_PAGE = 400;
const TURN_MS = 2;
/** An event with more conditions to evaluate than this is costly, and gives way to writes. */
const FEW_CONDITIONS = 16;
/** While writes go on, it rests this many times as long as it has worked on costly events. */
const REST_FACTOR = 30;

/** Reads the log in order, and fires the triggers that its events set off. One broker does at a time. */
export class Consumer {
  /** The triggers have no more use for the events up to this one, even after a crash. */
  doneUntil = 0;
  readonly #deps: ConsumerDeps;
  #index: EventIndex | undefined;
  #commits = 0;

  constructor(deps: ConsumerDeps) {
    this.#deps = deps;
    deps.library.changes.add(() => {
      this.#index = undefined;
    });
    deps.store.onCommit(() => this.#commits++);
  }

  get isNeeded(): boolean {
    return this.#current().triggers.length > 0;
  }

  /** Runs until the signal is aborted. */
  async run(signal: AbortSignal): Promise<never> {
    const { store, library } = this.#deps;
    for (;;) {
      while (!this.isNeeded) {
        const changed = library.changes.next();
        await unlessAborted(signal, changed.promise).finally(changed.stop);
      }
      const release = await store.notices.claim("triggers");
      try {
        this.doneUntil = Number((await store.read((db) => readSetting(db, CURSOR))) ?? 0);
        await (release ? this.#follow(signal) : sleep(CLAIM_INTERVAL_MS, undefined, { signal }));
      } finally {
        release?.();
      }
    }
  }

  #current(): EventIndex {
    this.#index ??= new EventIndex(active(this.#deps.library.all(), "event"));
    return this.#index;
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { store, library, feed } = this.#deps;
    let cursor = this.doneUntil;
    let savedAtMs = -Infinity;
    let idlePages = 0;
    for (let index = this.#current(); index.triggers.length > 0; index = this.#current()) {
      signal.throwIfAborted();
      const from = Math.max(
        cursor,
        index.triggers.reduce((least, { since }) => Math.min(least, since.sequence), Infinity),
      );
      const page = await feed.page(from, ({ type }) => index.hears(type));
      // A workflow that was added before these events may not be loaded yet.
      await library.catchUp();
      if (index !== this.#current()) continue;
      if (page.missed) await this.#noteMissed(index);
      const hasMatched = await this.#dispatch(page.events, index, signal);
      // A pause or a new version has cut the page short.
      if (index !== this.#current()) continue;
      cursor = page.cursor;
      if (cursor > this.doneUntil && (hasMatched || performance.now() - savedAtMs > SAVE_INTERVAL_MS)) {
        await store.write((db) => writeSetting(db, CURSOR, cursor));
        [this.doneUntil, savedAtMs] = [cursor, performance.now()];
      }
      idlePages = hasMatched || page.cursor - from > BUSY_PAGE ? 0 : idlePages + 1;
      if (idlePages > 1) await sleep(GATHER_MS, undefined, { signal });
      await feed.grownPast(cursor, signal);
    }
  }

  /** Gives whether any trigger matched. */
  async #dispatch(
    events: readonly HydratedEvent[],
    index: EventIndex,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { trust, stacks, firer } = this.#deps;
    const hiddenSources = trust.distrustedSources();
    const due: [Armed, Occasion][] = [];
    const fireDue = (): Promise<unknown> =>
      Promise.all(
        due
          .splice(0)
          .map(([trigger, occasion]) =>
            firer.fire(trigger, occasion).catch((error: unknown) => firer.noteProblem(trigger, error)),
          ),
      );
    let hasMatched = false;
    let turnStartMs = performance.now();
    for (const event of events.filter((event) => !isHidden(event, hiddenSources))) {
      const { type, origin, stack, sequence, dataJson } = event;
      const envelope = { type, source: origin.source, stack, time: new Date(event.createdAtMs) };
      const triggers = index
        .candidates(envelope, parseJson(dataJson))
        .filter(({ since }) => since.sequence < sequence);
      if (triggers.length === 0) continue;
      // Another broker may have made the stack a moment ago.
      if (stack !== null && !stacks.ids.has(stack)) await stacks.catchUp();
      const onStack = stack === null ? {} : { stackId: stack, stackIds: [stack] };
      const occasion = {
        id: `event ${sequence}`,
        event: eventValue(envelope, dataJson),
        origin,
        sequence,
        reads: readsIn(event),
        ...onStack,
      };
      for (const trigger of triggers) {
        try {
          if (await firer.matches(trigger, occasion)) due.push([trigger, occasion]);
        } catch (error) {
          await firer.noteProblem(trigger, error);
        }
        if (index !== this.#index) return hasMatched;
        hasMatched ||= due.length > 0;
        const workedMs = performance.now() - turnStartMs;
        if (due.length < FIRINGS_AT_ONCE && workedMs < TURN_MS) continue;
        if (due.length === FIRINGS_AT_ONCE) await fireDue();
        else await this.#giveWay(triggers.length > FEW_CONDITIONS ? workedMs * REST_FACTOR : 0, signal);
        turnStartMs = performance.now();
      }
    }
    await fireDue();
    return hasMatched;
  }

  async #giveWay(restMs: number, signal: AbortSignal): Promise<void> {
    const hasWritten = this.#commits > 0;
    this.#commits = 0;
    await (restMs > 0 && hasWritten ? sleep(Math.min(restMs, 1000), undefined, { signal }) : nextTurn());
    signal.throwIfAborted();
  }

  async #noteMissed({ triggers }: EventIndex): Promise<void> {
    const error = brokerError(
      "EVENTS_MISSED",
      "Events left the log before the triggers had read them (limits.max_event_bytes)",
    );
    await Promise.all(triggers.map((trigger) => this.#deps.firer.noteProblem(trigger, error)));
  }
}
