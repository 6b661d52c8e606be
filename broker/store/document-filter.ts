import type { Knex } from "knex";
import { bySource, dependsOn, isAmong, isSuperseded, restsOn } from "./lineage/conditions.js";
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
  /** What they wrote and what rests on it is left out, and what is suspect for them counts for less. */
  readonly hiddenSources: readonly string[];
  /** What a source's relevance is multiplied by; 1 for any other source. */
  readonly sourceWeights: ReadonlyMap<string, number>;
  /** The trust in each source that has been assessed. It decides which corrections take effect. */
  readonly sourceScores?: ReadonlyMap<string, number>;
}

/**
 * A suspect memory ranks under an equal match of any source, since this is less than the least weight that trust
 * gives divided by the greatest. It is no lower, because a search prunes less when weights lie far apart.
 */
const SUSPECT_WEIGHT = 0.65;

/** Narrows a query that joins `search_documents`, and selects what every hit has but its relevance. */
export function selectHits(db: Knex, filter: DocumentFilter): Knex.QueryBuilder {
  const trust = { distrusted: filter.hiddenSources, scores: filter.sourceScores ?? new Map() };
  const hits = db
    .select("item_id as itemId", "kind", weightColumn(db, filter))
    .whereRaw(`not ${isAmong("source", filter.hiddenSources)}`)
    .whereRaw("not ? and (corrected_in is null or not ?)", [
      restsOn(db, "lineage", filter.hiddenSources),
      isSuperseded(db, { stack: "corrected_in", id: "item_id" }, trust),
    ]);
  if (filter.kinds.length > 0) hits.whereIn("kind", filter.kinds);
  if (filter.context !== undefined) hits.whereRaw("(context = ? or shared)", [toColumn(filter.context)]);
  if (filter.thread !== undefined) hits.where("thread", toColumn(filter.thread));
  if (filter.sinceMs !== undefined) hits.where("occurred_at", ">=", filter.sinceMs);
  if (filter.beforeMs !== undefined) hits.where("occurred_at", "<", filter.beforeMs);
  return hits;
}

function weightColumn(db: Knex, { sourceWeights, hiddenSources }: DocumentFilter): Knex.Raw {
  const weight = bySource(db, "source", sourceWeights, 1);
  if (hiddenSources.length === 0) return db.raw("? as weight", [weight]);
  return db.raw(`? * case when ? then ${SUSPECT_WEIGHT} else 1 end as weight`, [
    weight,
    dependsOn(db, "lineage", hiddenSources),
  ]);
}
