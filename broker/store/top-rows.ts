import type { Knex } from "knex";

const isPostgres = (db: Knex): boolean => db.client.dialect === "postgresql";

/**
 * What to order by, so that an index gives the order. `nulls` come before `columns` in it, and the query
 * holds them to null, which PostgreSQL does not count as one value.
 */
export function indexOrder(db: Knex, nulls: readonly string[], columns: readonly string[]): string[] {
  return isPostgres(db) ? [...nulls, ...columns] : [...columns];
}

interface TopRows {
  readonly table: string;
  readonly stack: string;
  /** Selects the ids of a few rows, and may refer to the outer table. */
  readonly ids: Knex.QueryBuilder;
}

/** Joins each row of `outer` to its own few rows of the table, as `chosen`, and looks at no others. */
export function joinTopRows(db: Knex, outer: string, { table, stack, ids }: TopRows): Knex.QueryBuilder {
  if (isPostgres(db)) {
    return db.from(db.raw("?? cross join lateral ? as chosen", [outer, ids.clone().clearSelect()]));
  }
  return db
    .from(db.raw("?? cross join ?? as chosen", [outer, table]))
    .where("chosen.stack", stack)
    .whereIn("chosen.id", ids);
}
