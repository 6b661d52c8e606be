// The SQL by which a read judges lineage and corrections under the trust of that moment. Each condition looks
// up only the row at hand, so its cost does not grow with what else is stored.
import type { Knex } from "knex";
import { groupBy } from "../rows.js";
import { OPERATOR_SOURCE } from "./lineage.js";

/** The trust in principals as sources of memories, at one moment. */
export interface SourceTrust {
  readonly distrusted: readonly string[];
  /** Any source that is left out has the default. */
  readonly scores: ReadonlyMap<string, number>;
}

export const DEFAULT_SCORE = 0.5;
export const UNASSESSED: SourceTrust = { distrusted: [], scores: new Map() };

/** Past this many, reading a lineage's few rows is quicker than seeking each distrusted source among them. */
const MAX_SEEKS = 4;
/** Needs no escaping in SQL. No source can have another name. */
const PLAIN_NAME = /^[\w:-]+$/;

/**
 * The SQL that tests for one of the sources. A search repeats such a list dozens of times, and a few thousand
 * sources would pass the databases' limits on parameters. So the names are inline.
 */
export function isAmong(column: string, sources: readonly string[]): string {
  const names = sources.filter((source) => PLAIN_NAME.test(source));
  return names.length === 0 ? "false" : `(${column} in ('${names.join("','")}'))`;
}

/** The lineage in this column is derived from one of the sources. */
export function restsOn(db: Knex, column: string, sources: readonly string[]): Knex.Raw {
  return hasSource(db, column, sources, "effect = 'hides'");
}

/** The lineage in this column is hidden or marked by one of the sources. */
export function dependsOn(db: Knex, column: string, sources: readonly string[]): Knex.Raw {
  return hasSource(db, column, sources, "effect <> 'confirmed'");
}

function hasSource(db: Knex, column: string, sources: readonly string[], effect: string): Knex.Raw {
  if (sources.length === 0) return db.raw("false");
  const member = sources.length > MAX_SEEKS ? "member || ''" : "member";
  return db.raw(
    `(${column} is not null and exists (select 1 from lineage_sources
      where lineage_id = ${column} and ${isAmong(member, sources)} and ${effect}))`,
  );
}

/** The columns that name a memory in the outer query. */
export interface MemoryKey {
  readonly stack: string;
  readonly id: string;
}

/** How a correction was settled: by the old memory's source, or by the operator. */
export const SETTLEMENTS = ["open", "accepted", "dismissed", "upheld", "overruled"] as const;
export type Settlement = (typeof SETTLEMENTS)[number];

/** The rows of `corrections`, under this alias, each with its `corrector`, if that is not hidden. */
export function visibleCorrections(db: Knex, alias: string, { distrusted }: SourceTrust): Knex.QueryBuilder {
  return db
    .from(db.raw(`corrections as ${alias} cross join memories as corrector`))
    .whereRaw(`corrector.stack = ${alias}.stack and corrector.id = ${alias}.new_id`)
    .whereRaw(`not ${isAmong("corrector.source", distrusted)}`)
    .whereRaw("not ?", [restsOn(db, "corrector.lineage", distrusted)]);
}

/** For a row of `visibleCorrections`. */
export function takesEffect(db: Knex, trust: SourceTrust): Knex.Raw {
  return db.raw("(settlement in ('accepted', 'upheld') or ?)", [hasAuthority(db, trust)]);
}

/** Whether it needs nobody's acceptance. The writer of a suspect correction may have been misled into it. */
export function hasAuthority(db: Knex, { distrusted, scores }: SourceTrust): Knex.Raw {
  return db.raw(
    `(settlement <> 'overruled' and not ?
      and (corrector.source in (old_source, '${OPERATOR_SOURCE}') or ? > ?))`,
    [
      dependsOn(db, "corrector.lineage", distrusted),
      bySource(db, "corrector.source", scores, DEFAULT_SCORE),
      bySource(db, "old_source", scores, DEFAULT_SCORE),
    ],
  );
}

/** For a row of `visibleCorrections` under the alias `dispute`. One that was corrected in turn disputes nothing. */
export function isOpenDispute(db: Knex, trust: SourceTrust): Knex.Raw {
  return db.raw("(settlement = 'open' and not ? and not ?)", [
    takesEffect(db, trust),
    isSuperseded(db, { stack: "dispute.stack", id: "dispute.new_id" }, trust),
  ]);
}

export function isSuperseded(db: Knex, key: MemoryKey, trust: SourceTrust): Knex.Raw {
  return hasCorrection(db, "correction", key, trust, takesEffect(db, trust));
}

export function isDisputed(db: Knex, key: MemoryKey, trust: SourceTrust): Knex.Raw {
  return hasCorrection(db, "dispute", key, trust, isOpenDispute(db, trust));
}

function hasCorrection(
  db: Knex,
  alias: string,
  key: MemoryKey,
  trust: SourceTrust,
  test: Knex.Raw,
): Knex.Raw {
  const rows = visibleCorrections(db, alias, trust)
    .select(db.raw("1"))
    .whereRaw(`${alias}.stack = ${key.stack} and ${alias}.old_id = ${key.id} and ?`, [test]);
  return db.raw("exists ?", [rows]);
}

/** The number that goes with the source in this column. */
export function bySource(
  db: Knex,
  column: string,
  numbers: ReadonlyMap<string, number>,
  otherwise: number,
): Knex.Raw {
  const others = [...numbers.keys()].filter((source) => numbers.get(source) !== otherwise);
  if (others.length === 0) return db.raw(`${otherwise}`);
  const cases = Array.from(
    groupBy(others, (source) => `${numbers.get(source)}`),
    ([number, sources]) => `when ${isAmong(column, sources)} then ${number}`,
  );
  return db.raw(`cast(case ${cases.join(" ")} else ${otherwise} end as double precision)`);
}
