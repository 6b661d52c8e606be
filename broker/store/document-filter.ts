import type { Knex } from "knex";
import { toColumn } from "./rows.js";
import type { DocumentFilter } from "./text-index.js";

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
