import type { Permission } from "../../base/names.js";

/** One thing that a search can find. */
export interface CorpusItem {
  /** What a hit shows. */
  readonly content: string;
  /** What is embedded. */
  readonly text: string;
  /** The principal that wrote it. */
  readonly source: string;
  readonly metadata: Readonly<Record<string, unknown>>;
}

/**
 * One sort of searchable item. Its owner keeps `store.textIndex` in step with its writes, under this
 * name, and vectors follow from that.
 */
export interface Corpus {
  readonly name: string;
  /** What a caller needs to search it. */
  readonly permission: Permission;
  /**
   * The items that exist, by id. Search has left out distrusted sources' items already, so `shows`
   * matters only where several sources write one item: it says whose parts to use.
   */
  read(
    stack: string,
    ids: readonly string[],
    shows: (source: string) => boolean,
  ): Promise<Map<string, CorpusItem>>;
  /** Like `read`, for a corpus that indexes items before a search may find them: it gives those too. */
  readToEmbed?: Corpus["read"];
}
