// What distrusting a source would do. It asks the conditions of every read twice, with and without that source.
import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import {
  type AffectedMemories,
  AffectedMemoriesSchema,
  type TrustImpact,
  TrustImpactSchema,
} from "#gen/trust";
import {
  DEFAULT_SCORE,
  dependsOn,
  isSuperseded,
  restsOn,
  type SourceTrust,
} from "../../store/lineage/conditions.js";
import { MEMORY_TABLES, type MemoryTable } from "../../store/lineage/lineage.js";
import { VISIBLE } from "../import/document-table.js";
import { currentRows, MEMORY_KEY, type View, viewOf, visibleRows } from "../memory/memory-table.js";
import { eachMemory, summarize } from "../memory/why.js";

const GROUPS = ["written", "derived", "suspect", "restored"] as const;
type Group = (typeof GROUPS)[number];

interface Question {
  readonly source: string;
  readonly stacks: readonly string[];
  readonly trust: SourceTrust;
  /** Of each group, over all stacks. */
  readonly maxExamples: number;
}

export async function impactOf(
  db: Knex,
  { source, stacks, trust, maxExamples }: Question,
): Promise<TrustImpact[]> {
  const others = trust.distrusted.filter((it) => it !== source);
  const withScore = (score: number): Map<string, number> => new Map(trust.scores).set(source, score);
  const isTrusted = others.length === trust.distrusted.length;
  const before = isTrusted ? trust : { distrusted: others, scores: withScore(DEFAULT_SCORE) };
  const after = { distrusted: [...others, source], scores: withScore(0) };
  const room = { written: maxExamples, derived: maxExamples, suspect: maxExamples, restored: maxExamples };
  const impacts: TrustImpact[] = [];
  for (const stack of stacks) {
    const rows = affectedRows(db, source, viewOf(stack, before), viewOf(stack, after));
    const countIn = (table: string): Knex.QueryBuilder => db(table).where({ stack, source });
    const impact = create(TrustImpactSchema, {
      stackId: stack,
      documents: await count(countIn("documents").whereIn("state", VISIBLE)),
      nodes: await count(countIn("graph_nodes")),
      edges: await count(countIn("graph_edges")),
    });
    let total = impact.documents + impact.nodes + impact.edges;
    for (const group of GROUPS) {
      const affected = await describe(db, viewOf(stack, trust), rows[group], room[group]);
      impact[group] = affected;
      room[group] -= affected.examples.length;
      total += affected.count;
    }
    if (total > 0) impacts.push(impact);
  }
  return impacts;
}

function affectedRows(
  db: Knex,
  source: string,
  before: View,
  after: View,
): Record<Group, Knex.QueryBuilder[]> {
  const lineage = (table: MemoryTable): string => `${table}.lineage`;
  const corrected = db("corrections").where({ stack: before.stack }).select("old_id");
  return {
    written: MEMORY_TABLES.map((table) => visibleRows(db, table, before).where({ source })),
    derived: MEMORY_TABLES.map((table) =>
      visibleRows(db, table, before).whereRaw("?", [restsOn(db, lineage(table), [source])]),
    ),
    suspect: MEMORY_TABLES.map((table) =>
      visibleRows(db, table, after).whereRaw("? and not ?", [
        dependsOn(db, lineage(table), [source]),
        dependsOn(db, lineage(table), before.hiddenSources),
      ]),
    ),
    restored: [
      currentRows(db, after)
        .whereIn("id", corrected)
        .whereRaw("?", [isSuperseded(db, MEMORY_KEY, before.trust)]),
    ],
  };
}

async function describe(
  db: Knex,
  view: View,
  queries: Knex.QueryBuilder[],
  limit: number,
): Promise<AffectedMemories> {
  const affected = create(AffectedMemoriesSchema);
  const ids: string[] = [];
  for (const rows of queries) {
    const found = await count(rows.clone());
    affected.count += found;
    if (found > 0 && limit > 0)
      ids.push(...(await rows.distinct().orderBy("id", "desc").limit(limit).pluck("id")));
  }
  for await (const stored of eachMemory(db, view, ids.sort().reverse().slice(0, limit)))
    affected.examples.push(summarize(stored, view));
  return affected;
}

async function count(rows: Knex.QueryBuilder): Promise<number> {
  return Number((await rows.countDistinct({ count: "id" }).first()).count);
}
