import type { Knex } from "knex";
import type { DocumentFilter } from "./document-filter.js";

/** Documents that are ranked against each other, and against nothing else. */
export interface Collection {
  readonly stack: string;
  /** What the items are, such as "memories". */
  readonly corpus: string;
}

/** What one source wrote in one item. */
export interface TextDocument {
  readonly itemId: string;
  readonly source: string;
  readonly kind: string;
  readonly context: string | undefined;
  /** A thread's documents are sorted by `order`, as text. */
  readonly thread?: { readonly name: string; readonly order: string } | undefined;
  readonly occurredAtMs?: number | undefined;
  /** The id of its lineage. A document that replaces another keeps that one's. */
  lineage?: number | null;
  /** Other sources can change the item's context, so a filter by context lets this through. */
  readonly shared: boolean;
  /** Analysed already, and separated by spaces, so that every database finds the same. */
  readonly terms: string;
}

export interface TextQuery extends DocumentFilter {
  /** A document needs any one of them. */
  readonly terms: readonly string[];
  readonly limit: number;
}

/** Past this many terms, both databases spend more on the query's length than on its matches. */
export const MANY_TERMS = 100;

/** A row of `search_documents` that has passed a filter. */
export interface FoundDocument {
  readonly documentId: number;
  readonly itemId: string;
  readonly kind: string;
  readonly source: string;
  /** As its column holds it, and so only for comparing. */
  readonly thread: string | null;
  readonly weight: number;
}

/** What a FoundDocument has beside the columns of `selectHits`. */
export function hitColumns(table = "search_documents"): string[] {
  return [`${table}.id as documentId`, `${table}.source`, `${table}.thread`];
}

export interface TextHit extends FoundDocument {
  /** Not yet weighted. By words, it is above 0. */
  readonly relevance: number;
}

/** The terms of a row of `search_documents`, separated by spaces. */
export interface IndexedTerms {
  readonly id: number;
  readonly terms: string;
}

export interface TextIndex {
  /** Replaces any document of the same item and source, and marks it as yet to be embedded. */
  put(db: Knex, collection: Collection, documents: readonly TextDocument[]): Promise<void>;
  /** Takes out the items' documents: those of one source, or with none given, all. */
  remove(db: Knex, collection: Collection, itemIds: readonly string[], source?: string): Promise<void>;
  /** Takes out the terms of all of a stack's collections. Its `search_documents` go with the stack. */
  drop(db: Knex, stack: string): Promise<void>;
  /** Best first by weighted relevance, then newest first. Filters apply before the limit. */
  search(db: Knex, collection: Collection, query: TextQuery): Promise<TextHit[]>;
}
