import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type TrustAssessment, TrustAssessmentSchema } from "#gen/trust";
import { type HistoryKey, type HistoryTable, historyBytes, trimHistories } from "../../store/history.js";
import { fromColumn, groupBy, insertRows, toColumn } from "../../store/rows.js";

export interface NewAssessment {
  /** Null for trust in a principal, which holds across stacks. */
  readonly stack: string | null;
  readonly id: string;
  readonly entity: string;
  readonly domain: string;
  readonly score: number;
  readonly evidence: string | undefined;
  readonly source: string;
  readonly createdAtMs: number;
}

export interface AssessmentFilter {
  readonly stack: string | null;
  /** A stack whose assessments are listed as well. */
  readonly olderStack?: string | undefined;
  readonly entity?: string;
  readonly domain?: string | undefined;
  readonly hiddenSources?: readonly string[];
}

interface Row {
  sequence: number | string;
  id: string;
  entity: string;
  domain: string;
  score: number;
  evidence: string | null;
  source: string;
  created_at: number | string;
}

export const ASSESSMENTS: HistoryTable = {
  name: "assessments",
  key: ["entity", "domain", "source"],
  position: "sequence",
};

export function historyKey({ entity, domain, source }: Omit<NewAssessment, "stack">): HistoryKey {
  return { entity: toColumn(entity), domain: toColumn(domain), source };
}

/** Adds to the history, and gives the ids. Without `maxHistoryBytes`, as in an import, they are kept for good. */
export async function appendAssessments(
  db: Knex,
  assessments: NewAssessment[],
  maxHistoryBytes?: number,
): Promise<string[]> {
  const rows = assessments.map(({ entity, domain, evidence, createdAtMs, ...same }) => ({
    ...same,
    entity: toColumn(entity),
    domain: toColumn(domain),
    evidence: toColumn(evidence),
    created_at: createdAtMs,
    bytes: maxHistoryBytes === undefined ? null : historyBytes(entity, domain, toColumn(evidence)),
  }));
  await insertRows(db, "assessments", rows);
  for (const [stack, ofStack] of groupBy(assessments, ({ stack }) => stack)) {
    if (stack === null || maxHistoryBytes === undefined) continue;
    await trimHistories(db, ASSESSMENTS, { stack, keys: ofStack.map(historyKey), maxBytes: maxHistoryBytes });
  }
  return assessments.map(({ id }) => id);
}

/** Adds a principal's assessment late, unless it is there already or another has been made since. */
export async function appendUnlessOutdated(db: Knex, assessment: NewAssessment): Promise<void> {
  const since = filtered(db, assessment).whereBetween("created_at", [assessment.createdAtMs, Date.now()]);
  if (!(await since.first("id"))) await appendAssessments(db, [assessment]);
}

/** The last assessment of each entity and domain that is not a hidden source's. */
export async function currentAssessments(db: Knex, filter: AssessmentFilter): Promise<TrustAssessment[]> {
  const last = filtered(db, filter).max("sequence").groupBy("entity", "domain");
  const rows: Row[] = await db("assessments").whereIn("sequence", last).orderBy(["entity", "domain"]);
  return rows.map(toAssessment);
}

/** Newest first, each with its place in the history. */
export async function pastAssessments(
  db: Knex,
  filter: AssessmentFilter,
  { before, limit }: { before: number; limit: number },
): Promise<{ sequence: number; assessment: TrustAssessment }[]> {
  const rows: Row[] = await filtered(db, filter)
    .where("sequence", "<", before)
    .orderBy("sequence", "desc")
    .limit(limit);
  return rows.map((row) => ({ sequence: Number(row.sequence), assessment: toAssessment(row) }));
}

function filtered(
  db: Knex,
  { stack, olderStack = "", entity, domain, hiddenSources = [] }: AssessmentFilter,
): Knex.QueryBuilder {
  const rows = db("assessments")
    .where((either) =>
      olderStack ? either.where({ stack }).orWhere({ stack: olderStack }) : either.where({ stack }),
    )
    .whereNotIn("source", hiddenSources);
  if (entity !== undefined) rows.where({ entity: toColumn(entity) });
  if (domain !== undefined) rows.where({ domain: toColumn(domain) });
  return rows;
}

function toAssessment({ id, entity, domain, score, evidence, source, created_at }: Row): TrustAssessment {
  return create(TrustAssessmentSchema, {
    id,
    entity: fromColumn(entity),
    domain: fromColumn(domain),
    score,
    evidence: evidence === null ? undefined : fromColumn(evidence),
    source,
    updatedAt: timestampFromMs(Number(created_at)),
  });
}
