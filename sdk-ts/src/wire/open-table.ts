const MIN_DELETES_PER_RENEWAL = 256;

/**
 * A map of what is open, whose entries come and go by the thousand. Once a Map is old, V8 makes each of its
 * new tables old too, and the outgrown ones keep every value that passed through until a full collection.
 * That took a quarter of the daemon's time under load. Moving to a new Map now and then keeps it young.
 */
export class OpenTable<Key, Value> {
  #map = new Map<Key, Value>();
  #deletes = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    this.#map.delete(key);
    if (++this.#deletes < MIN_DELETES_PER_RENEWAL + this.#map.size) return;
    this.#map = new Map(this.#map);
    this.#deletes = 0;
  }

  clear(): void {
    this.#map = new Map();
  }

  keys(): Key[] {
    return [...this.#map.keys()];
  }

  values(): Value[] {
    return [...this.#map.values()];
  }
}
