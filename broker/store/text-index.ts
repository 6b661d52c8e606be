import type { Knex } from "knex";
import { toColumn } from "./rows.js";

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
  /** Other sources can change the item's context, so a filter by context lets this through. */
  readonly shared: boolean;
  /** Analysed already, and separated by spaces, so that every database finds the same. */
  readonly terms: string;
}

/** Which documents a search may find, and what each counts for. */
export interface DocumentFilter {
  /** Empty means all. */
  readonly kinds: readonly string[];
  readonly context: string | undefined;
  readonly hiddenSources: readonly string[];
  /** What a source's relevance is multiplied by; 1 for any other source. */
  readonly sourceWeights: ReadonlyMap<string, number>;
}

export interface TextQuery extends DocumentFilter {
  /** A document needs any one of them. */
  readonly terms: readonly string[];
  readonly limit: number;
}

/** Past this many terms, both databases spend more on the query's length than on its matches. */
export const MANY_TERMS = 100;

export interface TextHit {
  readonly itemId: string;
  readonly kind: string;
  /** Above 0, and not yet weighted. */
  readonly relevance: number;
  readonly weight: number;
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

/** Narrows a query that joins `search_documents`, and selects what every hit has but its relevance. */
export function selectHits(db: Knex, filter: DocumentFilter): Knex.QueryBuilder {
  const hits = db
    .select("item_id as itemId", "kind", weightColumn(db, filter))
    .whereNotIn("source", filter.hiddenSources);
  if (filter.kinds.length > 0) hits.whereIn("kind", filter.kinds);
  if (filter.context !== undefined) hits.whereRaw("(context = ? or shared)", [toColumn(filter.context)]);
  return hits;
}

function weightColumn(db: Knex, { sourceWeights }: DocumentFilter): Knex.Raw {
  if (sourceWeights.size === 0) return db.raw("1 as weight");
  const cases = "when ? then cast(? as double precision) ".repeat(sourceWeights.size);
  return db.raw(`case source ${cases} else 1 end as weight`, [...sourceWeights].flat());
}
