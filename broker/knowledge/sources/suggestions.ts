// Proposes trust from what others did: their corrections of a source's memories, and their decisions on its calls.

import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { type TrustSuggestion, TrustSuggestionSchema } from "#gen/trust";
import { DAY_MS } from "../../base/time.js";
import { OPERATOR } from "../../policy/access/principal.js";
import { OK } from "../../policy/audit/audit.js";
import { MEMORY, MIN_SOURCE_SCORE, type Trust } from "../../policy/trust/trust.js";
import { hasAuthority, visibleCorrections } from "../../store/lineage/conditions.js";

const HALF_LIFE_DAYS = 30;
const MAX_AGE_DAYS = 365;
/** Every source starts with so much evidence for it and as much against, which keeps little evidence near 0.5. */
const PRIOR = 3;
/** Writing is the source's own doing, so no amount of it lifts a score past this. */
const MAX_FOR_WRITING = 0.6;

const SORTS = ["written", "corrected", "approved", "denied"] as const;
type Sort = (typeof SORTS)[number];

interface Evidence {
  readonly source: string;
  readonly domain: string;
  readonly sort: Sort;
  readonly count: number;
  readonly ageDays: number;
}

interface DayRow {
  readonly source: string;
  readonly day: number | string;
  readonly count: number | string;
}

type Tally = Record<Sort, number>;

/** With no sources given, for all that have a record. */
export async function suggestTrust(
  db: Knex,
  trust: Trust,
  sources: readonly string[],
): Promise<TrustSuggestion[]> {
  const now = Date.now();
  const evidence = [...(await ofMemories(db, trust, now)), ...(await ofApprovals(db, trust, now))];
  const records = new Map<string, { source: string; domain: string; counts: Tally; weights: Tally }>();
  for (const { source, domain, sort, count, ageDays } of evidence) {
    if (source === OPERATOR.id || (sources.length > 0 && !sources.includes(source))) continue;
    const key = `${source} ${domain}`;
    const record = records.get(key) ?? { source, domain, counts: noTally(), weights: noTally() };
    records.set(key, record);
    record.counts[sort] += count;
    record.weights[sort] += count * 0.5 ** (Math.max(ageDays, 0) / HALF_LIFE_DAYS);
  }
  return [...records]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, { source, domain, counts, weights }]) => {
      const current = trust.scoreOf(source, domain);
      // The operator may know more than the record shows, so only the operator brings a source back.
      const suggested =
        current < MIN_SOURCE_SCORE ? Math.min(current, scoreFrom(weights)) : scoreFrom(weights);
      return create(TrustSuggestionSchema, {
        source,
        domain,
        current,
        suggested,
        ...counts,
        evidence: inWords(counts),
      });
    });
}

/** The mean of a beta distribution. A memory that nobody corrected may just not have been read, so it counts for little. */
function scoreFrom({ written, corrected, approved, denied }: Tally): number {
  const meanWith = (good: number): number => (PRIOR + good) / (2 * PRIOR + good + corrected + denied);
  const uncorrected = Math.sqrt(Math.max(written - corrected, 0)) / 2;
  const score = Math.max(meanWith(approved), Math.min(meanWith(approved + uncorrected), MAX_FOR_WRITING));
  return Math.round(score * 100) / 100;
}

function noTally(): Tally {
  return { written: 0, corrected: 0, approved: 0, denied: 0 };
}

function inWords({ written, corrected, approved, denied }: Tally): string {
  const parts = [
    written + corrected > 0 && `${corrected} of ${Math.max(written, corrected)} memories corrected`,
    approved + denied > 0 && `${approved} of ${approved + denied} calls approved`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** Identical memories count once a day. */
async function ofMemories(db: Knex, trust: Trust, now: number): Promise<Evidence[]> {
  const sinceMs = now - MAX_AGE_DAYS * DAY_MS;
  const snapshot = trust.snapshot();
  const written: DayRow[] = await db("memories")
    .where("created_at", ">=", sinceMs)
    .select("source", db.raw(`created_at / ${DAY_MS} as day`))
    .countDistinct({ count: "digest" })
    .groupBy("source", "day");
  const digest =
    "select digest from memories where memories.stack = correction.stack and memories.id = old_id";
  // A source's own corrections say nothing of it, and neither does its accepting a peer's.
  const corrections = visibleCorrections(db, "correction", snapshot)
    .where("corrector.created_at", ">=", sinceMs)
    .whereRaw("corrector.source <> old_source and (settlement = 'upheld' or ?)", [hasAuthority(db, snapshot)])
    .select("old_source", "corrector.created_at", db.raw(`coalesce((${digest}), old_id) as content`));
  const each = db
    .from(corrections.as("each_correction"))
    .select({ source: "old_source" }, db.raw(`min(created_at) / ${DAY_MS} as day`))
    .groupBy("old_source", "content");
  const corrected: DayRow[] = await db
    .from(each.as("each_memory"))
    .select("source", "day")
    .count({ count: "*" })
    .groupBy("source", "day");
  const today = Math.floor(now / DAY_MS);
  const toEvidence = (sort: Sort, rows: DayRow[]): Evidence[] =>
    rows.map(({ source, day, count }) => ({
      source,
      domain: MEMORY,
      sort,
      count: Number(count),
      ageDays: today - Number(day),
    }));
  return [...toEvidence("written", written), ...toEvidence("corrected", corrected)];
}

/** A request that expired was nobody's judgement, and nobody decides on a call that they led to. */
async function ofApprovals(db: Knex, trust: Trust, now: number): Promise<Evidence[]> {
  const rows: { action: string; details: string; first_at: number }[] = await db("audit_records")
    .where({ kind: "admin", outcome: OK })
    .whereIn("action", ["ApproveCall", "DenyCall"])
    .whereNotIn("principal", trust.distrustedSources())
    .where("first_at", ">=", now - MAX_AGE_DAYS * DAY_MS)
    .select("action", "details", "first_at");
  return rows.flatMap(({ action, details, first_at }): Evidence[] => {
    const { caller: source, tool = "" } = JSON.parse(details);
    const [domain] = tool.split(".");
    const sort = action === "ApproveCall" ? "approved" : "denied";
    return source && domain
      ? [{ source, domain, sort, count: 1, ageDays: (now - Number(first_at)) / DAY_MS }]
      : [];
  });
}
