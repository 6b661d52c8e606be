import type { Knex } from "knex";
import { toColumn } from "./rows.js";

/** In which thread and at what time an item has to have occurred. */
export interface Occurrence {
  readonly thread?: string | undefined;
  /** Inclusive. */
  readonly sinceMs?: number | undefined;
  /** Exclusive. */
  readonly beforeMs?: number | undefined;
}

/** Which documents a search may find, and what each counts for. */
export interface DocumentFilter extends Occurrence {
  /** Empty means all. */
  readonly kinds: readonly string[];
  readonly context: string | undefined;
  readonly hiddenSources: readonly string[];
  /** What a source's relevance is multiplied by; 1 for any other source. */
  readonly sourceWeights: ReadonlyMap<string, number>;
}

/** Narrows a query that joins `search_documents`, and selects what every hit has but its relevance. */
export function selectHits(db: Knex, filter: DocumentFilter): Knex.QueryBuilder {
  const hits = db
    .select("item_id as itemId", "kind", weightColumn(db, filter))
    .whereNotIn("source", filter.hiddenSources);
  if (filter.kinds.length > 0) hits.whereIn("kind", filter.kinds);
  if (filter.context !== undefined) hits.whereRaw("(context = ? or shared)", [toColumn(filter.context)]);
  if (filter.thread !== undefined) hits.where("thread", toColumn(filter.thread));
  if (filter.sinceMs !== undefined) hits.where("occurred_at", ">=", filter.sinceMs);
  if (filter.beforeMs !== undefined) hits.where("occurred_at", "<", filter.beforeMs);
  return hits;
}

function weightColumn(db: Knex, { sourceWeights }: DocumentFilter): Knex.Raw {
  if (sourceWeights.size === 0) return db.raw("1 as weight");
  const cases = "when ? then cast(? as double precision) ".repeat(sourceWeights.size);
  return db.raw(`case source ${cases} else 1 end as weight`, [...sourceWeights].flat());
}
