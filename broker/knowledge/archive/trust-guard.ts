import { create } from "@bufbuild/protobuf";
import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import { type TrustChange, TrustChangeSchema, TrustRaises } from "#gen/archive";
import type { TrustAssessment } from "#gen/trust";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { OPERATOR } from "../../policy/access/principal.js";
import { appendAssessments, currentAssessments } from "../../policy/trust/assessments.js";
import { DEFAULT_SCORE, GENERAL } from "../../policy/trust/trust.js";
import { groupBy } from "../../store/rows.js";

const MAX_RAISES_NAMED = 20;

/**
 * Refuses, keeps or undoes each rise in a principal's trust since `before`, and returns the changes that
 * remain.
 */
export async function resolveTrustRaises(
  db: Knex,
  before: readonly TrustAssessment[],
  choice: TrustRaises,
): Promise<TrustChange[]> {
  const changes = await changesSince(db, before);
  const raises = changes.filter((change) => change.after > change.before);
  if (raises.length === 0 || choice === TrustRaises.ACCEPT) return changes;
  if (choice !== TrustRaises.DECLINE) throw refusal(raises);
  await appendAssessments(
    db,
    raises.map(({ principal, domain, before, after }) => ({
      stack: null,
      id: timeOrderedId(),
      entity: principal,
      domain,
      score: before,
      evidence: `Declined an import's raise to ${after}`,
      source: OPERATOR.id,
      createdAtMs: Date.now(),
    })),
  );
  return changesSince(db, before);
}

async function changesSince(db: Knex, earlier: readonly TrustAssessment[]): Promise<TrustChange[]> {
  const byPrincipal = groupBy(earlier, ({ entity }) => entity);
  return (await currentAssessments(db, { stack: null })).flatMap(
    ({ entity: principal, domain, score: after }) => {
      const scoreIn = (name: string) => byPrincipal.get(principal)?.find((it) => it.domain === name)?.score;
      // A general score of 0 is not applied here, or it would hide a raise that takes effect once it is lifted.
      const before = scoreIn(domain) ?? scoreIn(GENERAL) ?? DEFAULT_SCORE;
      return before === after ? [] : create(TrustChangeSchema, { principal, domain, before, after });
    },
  );
}

function refusal(raises: readonly TrustChange[]): TenonError {
  const named = raises
    .slice(0, MAX_RAISES_NAMED)
    .map(
      ({ principal, domain, before, after }) =>
        `${principal} for ${domain.slice(0, 64)} from ${before} to ${after}`,
    );
  if (raises.length > named.length) named.push(`and ${raises.length - named.length} more`);
  return brokerError(
    "IMPORT_RAISES_TRUST",
    `Nothing was imported, because the file would raise the trust in ${named.join(", ")}. Choose with --trust-raises accept or --trust-raises decline`,
  );
}
