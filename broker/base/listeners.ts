import { deferred } from "./waiting.js";

/** The listeners for one kind of event. */
export class Listeners<Event = void> {
  readonly #listeners = new Set<(event: Event) => void>();

  /** Returns the function that stops listening. */
  add(listener: (event: Event) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** A promise of the next event. `stop` settles it too, so that nothing is left waiting on it. */
  next(): { promise: Promise<void>; stop(): void } {
    const { promise, resolve } = deferred<void>();
    const stop = (): void => {
      this.#listeners.delete(stop);
      resolve();
    };
    this.#listeners.add(stop);
    return { promise, stop };
  }

  emit(event: Event): void {
    for (const listener of this.#listeners) listener(event);
  }
}
