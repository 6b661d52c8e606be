import type { Knex } from "knex";
import type { Collection, IndexedTerms } from "./text-index.js";

interface Trigger {
  readonly name: string;
  /** Such as "after insert on memories". */
  readonly event: string;
  readonly when?: string;
  readonly statement: string;
  /**
   * The same for all of a statement's rows, which it finds in `changed` once they have changed. PostgreSQL
   * takes this form, since a row that one transaction updates again and again gets slower each time.
   */
  readonly atOnce: string;
}

/** What a migration needs that knex's schema builder cannot say for both databases. */
export interface Dialect {
  /** The column type of an embedding. */
  readonly vectorType: string;
  /** Whether one entry of an index can hold two labels of the greatest length. */
  readonly indexesTwoLabels: boolean;
  createTrigger(db: Knex, trigger: Trigger): Promise<void>;
  /** The tables of the database's own TextIndex. */
  createTextIndex(db: Knex): Promise<void>;
  /** Replaces all the terms of a collection. */
  refillTextIndex(
    db: Knex,
    collection: Collection,
    batches: AsyncIterable<readonly IndexedTerms[]>,
  ): Promise<void>;
  /** Makes the schema behave as the queries expect, whatever the database's defaults. */
  afterMigrations(db: Knex): Promise<void>;
}
