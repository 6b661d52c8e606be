import { type Authorships, inherited } from "../../store/lineage/inheritance.js";
import type { Lineage } from "../../store/lineage/lineage.js";
import type { NewMemory } from "./memory-table.js";

/** Sets of sources, with one bit for each. */
interface Masks {
  readonly hides: bigint;
  readonly marks: bigint;
}

/**
 * What the records of one request, which share their time, inherit. A thousand of them may each name a thousand
 * parents that depend on hundreds of sources, so each parent's sources are gone through once and joined as bits.
 */
export class Parents {
  readonly #known: Authorships;
  readonly #distrusted: readonly string[];
  readonly #bits = new Map<string, bigint>();
  readonly #masks = new Map<string, Masks>();

  constructor(known: Authorships, distrusted: readonly string[]) {
    this.#known = known;
    this.#distrusted = distrusted;
  }

  inheritedBy({ record, createdAtMs }: NewMemory): Partial<Lineage> {
    let [hides, marks] = [0n, 0n];
    for (const id of record.derivedFrom.filter((id) => this.#known.has(id))) {
      const masks = this.#masksOf(id, createdAtMs);
      hides |= masks.hides;
      marks |= masks.marks;
    }
    return { hides: this.#sourcesIn(hides), marks: this.#sourcesIn(marks) };
  }

  #masksOf(id: string, createdAtMs: number): Masks {
    let masks = this.#masks.get(id);
    if (!masks) {
      const [parent] = inherited({ derivedFrom: [id], createdAtMs }, this.#known, this.#distrusted);
      masks = { hides: this.#maskOf(parent?.hides), marks: this.#maskOf(parent?.marks) };
      this.#masks.set(id, masks);
    }
    return masks;
  }

  #maskOf(sources: readonly string[] = []): bigint {
    return sources.reduce((mask, source) => {
      const bit = this.#bits.get(source) ?? 1n << BigInt(this.#bits.size);
      this.#bits.set(source, bit);
      return mask | bit;
    }, 0n);
  }

  #sourcesIn(mask: bigint): string[] {
    if (mask === 0n) return [];
    const digits = mask.toString(2);
    return [...this.#bits.keys()].filter((_, place) => digits.at(-1 - place) === "1");
  }
}
