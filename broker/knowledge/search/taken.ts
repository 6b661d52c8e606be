import type { ReadItem, Reads } from "../../policy/access/read-set.js";
import type { CorpusItem } from "./corpus.js";

/** What lineage calls an item of each corpus. */
const KINDS: Readonly<Record<string, string>> = { memories: "memory", nodes: "node", chunks: "chunk" };

/** The items that a search has put in its answer, which are what its caller has read. */
export class Taken implements Reads {
  readonly sources: string[] = [];
  readonly items: ReadItem[] = [];
  readonly #covered = new Set<string>();

  /** Whether an identical item is in the answer already. */
  covers(itemId: string): boolean {
    return this.#covered.has(itemId);
  }

  add(corpus: string, id: string, { source, copies = [], dependencies = [] }: CorpusItem): void {
    this.items.push({ kind: KINDS[corpus] ?? corpus, id, source });
    this.sources.push(source, ...dependencies);
    for (const copy of copies) this.#covered.add(copy.id);
  }
}
