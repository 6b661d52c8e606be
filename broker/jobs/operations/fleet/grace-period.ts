/** Tells which keys have been suspect at every check for a whole period. */
export class GracePeriod<Key> {
  readonly #ms: number;
  #since = new Map<Key, number>();

  constructor(ms: number) {
    this.#ms = ms;
  }

  overdue(suspect: readonly Key[]): Set<Key> {
    const now = performance.now();
    this.#since = new Map(suspect.map((key) => [key, this.#since.get(key) ?? now]));
    return new Set(suspect.filter((key) => now - (this.#since.get(key) ?? now) >= this.#ms));
  }
}
