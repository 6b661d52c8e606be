/** Tells which things have been amiss at every look for some time. */
export class Grace<Key> {
  readonly #ms: number;
  #since = new Map<Key, number>();

  constructor(ms: number) {
    this.#ms = ms;
  }

  overdue(amiss: readonly Key[]): Set<Key> {
    const now = performance.now();
    this.#since = new Map(amiss.map((key) => [key, this.#since.get(key) ?? now]));
    return new Set(amiss.filter((key) => now - (this.#since.get(key) ?? now) >= this.#ms));
  }
}
