import { createHash } from "node:crypto";

/** The same seed gives the same choices. */
export class Random {
  readonly #seed: string;
  #draws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.#seed}/${this.#draws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}
