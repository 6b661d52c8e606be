/** One thing that was read, such as a memory or the output of a tool. */
export interface ReadItem {
  readonly kind: string;
  readonly id: string;
  /** Empty where it has no single source. */
  readonly source: string;
}

/** What somebody has been given. It is plain data, so that it can be stored. */
export interface Reads {
  /** Those of the items, and all that the items depend on. None is ever left out. */
  readonly sources: readonly string[];
  /** The latest last. */
  readonly items: readonly ReadItem[];
  /** There were more items than these. */
  readonly isPartial?: boolean;
}

/** The most items that are kept with a memory. */
export const MAX_READ_ITEMS = 64;
/** And with an operation or a step, of which one run may have a hundred thousand. */
export const MAX_QUEUED_READ_ITEMS = 16;

/** For items that depend on nothing but their own source. */
export function readsOf(kind: string, items: readonly { id: string; source: string }[]): Reads {
  return {
    sources: items.map(({ source }) => source),
    items: items.map(({ id, source }) => ({ kind, id, source })),
  };
}

export function joinReads(all: readonly Reads[]): Reads {
  return { sources: all.flatMap(({ sources }) => sources), items: all.flatMap(({ items }) => items) };
}

/** Gathers what a call, an operation or a principal reads: every source, and the latest items. */
export class ReadSet {
  /** The principal that gets the result of the call, and so has read all of this too. */
  readonly reader: string | undefined;
  /** Each with the time of its last read. */
  readonly #sources = new Map<string, number>();
  readonly #items = new Map<string, { readonly item: ReadItem; atMs: number }>();
  #partialAtMs = -1;

  constructor(reader?: string) {
    this.reader = reader;
  }

  add(reads: Reads | undefined, atMs: number = Date.now()): this {
    if (!reads) return this;
    for (const source of reads.sources)
      this.#sources.set(source, Math.max(atMs, this.#sources.get(source) ?? 0));
    let partialAtMs = reads.isPartial || reads.items.length > MAX_READ_ITEMS ? atMs : -1;
    for (const item of reads.items.slice(-MAX_READ_ITEMS)) {
      this.#items.delete(item.id);
      this.#items.set(item.id, { item, atMs });
    }
    for (const [id, oldest] of this.#items) {
      if (this.#items.size <= MAX_READ_ITEMS) break;
      this.#items.delete(id);
      partialAtMs = Math.max(partialAtMs, oldest.atMs);
    }
    this.#partialAtMs = Math.max(this.#partialAtMs, partialAtMs);
    return this;
  }

  /** Every tool call comes this way, so it allocates nothing for a tool that it knows. */
  addCall(toolId: string, source: string, atMs: number): void {
    const known = this.#items.get(toolId);
    if (known?.item.source === source) {
      known.atMs = atMs;
      this.#sources.set(source, atMs);
    } else this.add(readsOf("tool", [{ id: toolId, source }]), atMs);
  }

  hasSource(source: string, sinceMs: number): boolean {
    return (this.#sources.get(source) ?? -1) >= sinceMs;
  }

  /** Gives nothing if nothing was read. */
  snapshot(maxItems: number, sinceMs = 0): Reads | undefined {
    const sources = [...this.#sources].filter(([, atMs]) => atMs >= sinceMs).map(([source]) => source);
    const items = [...this.#items.values()].filter(({ atMs }) => atMs >= sinceMs).map(({ item }) => item);
    if (sources.length + items.length === 0) return undefined;
    const isPartial = this.#partialAtMs >= sinceMs || items.length > maxItems;
    return { sources, items: items.slice(-maxItems), isPartial };
  }
}
