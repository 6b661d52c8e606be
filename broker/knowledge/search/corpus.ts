import type { Permission } from "../../base/names.js";
import type { Requester } from "../../store/readers.js";

/** One thing that a search can find. */
export interface CorpusItem {
  /** What a hit shows. */
  readonly content: string;
  /** What is embedded. */
  readonly text: string;
  /** The principal that wrote it. */
  readonly source: string;
  readonly metadata: Readonly<Record<string, unknown>>;
  /** The identical items that it stands for, which a search then passes over. */
  readonly copies?: readonly { readonly id: string }[];
  /** The sources besides its own that its reader comes to depend on. */
  readonly dependencies?: readonly string[];
}

/**
 * One kind of searchable item. Its owner keeps `store.textIndex` up to date under this name, and the
 * embedder adds vectors for what it finds there.
 */
export interface Corpus {
  readonly name: string;
  /** What a caller needs to search it. */
  readonly permission: Permission;
  /**
   * Returns the items that exist, by id. Search has already left out distrusted sources' items, so `shows`
   * matters only where several sources write one item: it says whose contributions to use.
   */
  read(
    stack: string,
    ids: readonly string[],
    shows: (source: string) => boolean,
    requester?: Requester,
  ): Promise<Map<string, CorpusItem>>;
  /** Like `read`, but it also returns the items that are indexed and not yet searchable. */
  readToEmbed?: Corpus["read"];
}
