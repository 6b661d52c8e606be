import { MemoryService } from "../gen/tenon/v1/memory_pb.js";
import { type SearchHit as HitMessage, SearchService } from "../gen/tenon/v1/search_pb.js";
import { type OccurrenceFilter, periodOf } from "./occurrence.js";
import { type Plain, plain } from "./plain.js";
import { type MemoryKind, type MemoryMatch, toMatches } from "./records.js";
import type { Scope, StackOptions } from "./scope.js";

export type SearchHit = Plain<HitMessage>;

interface MemorySearchOptions extends StackOptions, OccurrenceFilter {
  limit?: number;
  recordTypes?: MemoryKind[];
  context?: string;
}

/** The `thread` of an imported chunk is its document's id. */
export interface SearchOptions extends StackOptions, OccurrenceFilter {
  /** By default, all that the caller may read. */
  corpora?: ("memories" | "nodes" | "chunks")[];
  limit?: number;
}

/** Each gives the best matches for plain words or a question: 10, unless `limit` says otherwise. */
export interface Search {
  /** Whole memories. */
  (query: string, options?: MemorySearchOptions): Promise<MemoryMatch[]>;
  /** Memories, graph nodes and imported chunks, by their words. */
  keyword(query: string, options?: SearchOptions): Promise<SearchHit[]>;
  /** The same by their meaning, which needs an embedding model. The query may be an embedding. */
  vector(query: string | number[], options?: SearchOptions): Promise<SearchHit[]>;
  /** The same by both, or by words alone where there are no vectors. */
  hybrid(query: string, options?: SearchOptions): Promise<SearchHit[]>;
}

export function createSearch(scope: Scope): Search {
  const memories = async (query: string, options: MemorySearchOptions = {}): Promise<MemoryMatch[]> => {
    const request = { ...options, ...periodOf(options), query };
    return toMatches((await scope.stub(MemoryService).searchMemories(request, scope.rpc())).results);
  };
  const by =
    (mode: string) =>
    async (query: string | number[], options: SearchOptions = {}): Promise<SearchHit[]> => {
      const sought = typeof query === "string" ? { query } : { vector: query };
      const request = { ...options, ...periodOf(options), mode, ...sought };
      return (await scope.stub(SearchService).search(request, scope.rpc())).hits.map(plain);
    };
  return Object.assign(memories, { keyword: by("keyword"), vector: by("vector"), hybrid: by("hybrid") });
}
