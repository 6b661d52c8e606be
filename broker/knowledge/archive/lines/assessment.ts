import { create } from "@bufbuild/protobuf";
import { z } from "zod";
import { SetTrustRequestSchema } from "#gen/trust";
import { OPERATOR } from "../../../policy/access/principal.js";
import {
  ASSESSMENTS,
  appendAssessments,
  historyKey,
  type NewAssessment,
} from "../../../policy/trust/assessments.js";
import { checkedScore, namesPrincipal, namesTrigger } from "../../../policy/trust/trust.js";
import { droppedTest } from "../../../store/history.js";
import { fromColumn } from "../../../store/rows.js";
import { badLine, type LineType, type OriginRow, origin, originOf, pages, unicodeText } from "./line-type.js";

type Assessment = Omit<NewAssessment, "stack">;

interface Row extends OriginRow {
  sequence: number | string;
  entity: string;
  domain: string;
  score: number;
  evidence: string | null;
}

const schema = z.strictObject({
  ...origin,
  entity: unicodeText,
  domain: unicodeText,
  score: z.number(),
  evidence: unicodeText.optional(),
});

/** Trust in a plugin, client or trigger. It belongs to no stack, but decides which of a stack's memories are read. */
export const principalTrustLine = lineType("principal_trust", true);

/** Trust in an entity that is not a principal. */
export const assessmentLine = lineType("assessment", false);

function lineType(name: string, ofPrincipals: boolean): LineType<Assessment> {
  return {
    name,

    read(db, stack) {
      // The coalesce keeps the index on stack from being used, which would sort all rows for every page.
      const rows = db("assessments").whereRaw("coalesce(stack, '') = ?", [ofPrincipals ? "" : stack]);
      return pages<Row>(rows, ["sequence"], (row) => ({ ...originOf(row), ...contentFields(row) }));
    },

    parse(fields) {
      const { createdAt, id, source, entity, domain, score, evidence } = schema.parse(fields);
      const isOfPrincipal = namesTrigger(entity) ? ofPrincipals : namesPrincipal(entity);
      checkedScore(create(SetTrustRequestSchema, { entity, domain, score, evidence }), isOfPrincipal);
      if (isOfPrincipal !== ofPrincipals) {
        throw new Error(`an assessment of ${entity} cannot have the type "${name}"`);
      }
      if (ofPrincipals && source !== OPERATOR.id) throw new Error("only the operator assesses principals");
      return { id, source, createdAtMs: createdAt, entity, domain, score, evidence };
    },

    importer: (target) => ({
      async store(lines) {
        const stack = ofPrincipals ? null : target.stack;
        const ids = lines.map(({ item }) => item.id);
        const rows: Row[] = await target.db("assessments").where({ stack }).whereIn("id", ids);
        const known = new Map(rows.map((row) => [row.id, contentOf(contentFields(row))]));
        const wasDropped = await droppedTest(
          target.db,
          ASSESSMENTS,
          target.stack,
          lines.map(({ item }) => historyKey(item)),
        );
        const added: NewAssessment[] = [];
        for (const { lineNumber, item } of lines) {
          if (!known.has(item.id) && wasDropped(historyKey(item), item.createdAtMs)) continue;
          if (!known.has(item.id)) added.push({ ...item, stack });
          else if (known.get(item.id) !== contentOf(item)) {
            throw badLine(lineNumber, `a different assessment already has the id ${item.id}`);
          }
          known.set(item.id, contentOf(item));
        }
        await appendAssessments(target.db, added);
        return added.length;
      },
    }),
  };
}

type AssessmentContent = Pick<Assessment, "entity" | "domain" | "score" | "evidence">;

function contentFields({ entity, domain, score, evidence }: Row): AssessmentContent {
  return {
    entity: fromColumn(entity),
    domain: fromColumn(domain),
    score,
    evidence: evidence === null ? undefined : fromColumn(evidence),
  };
}

function contentOf({ entity, domain, score, evidence }: AssessmentContent): string {
  return JSON.stringify([entity, domain, score, evidence]);
}
