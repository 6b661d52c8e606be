import { toBinary } from "@bufbuild/protobuf";
import { type TrustAssessment, TrustAssessmentSchema } from "#gen/trust";
import { type PageRequest, sizeOfPage, takePage } from "../../base/paging.js";
import { fieldChecker, PAGE_TOKEN } from "../../base/schemas/fields.js";
import type { Requester } from "../../store/readers.js";
import type { Store } from "../../store/store.js";
import { type AssessmentFilter, pastAssessments } from "./assessments.js";

const checkHistoryPage = fieldChecker<PageRequest>({
  pageToken: { ...PAGE_TOKEN, pattern: "^[0-9]{0,15}$" },
});

export interface HistoryPage {
  readonly assessments: TrustAssessment[];
  /** Empty after the last page. */
  readonly nextPageToken: string;
}

/** Newest first. The token is a place in the history, so new assessments never shift a page. */
export async function readHistory(
  store: Store,
  filter: AssessmentFilter,
  { pageSize, pageToken }: PageRequest,
  requester: Requester,
): Promise<HistoryPage> {
  checkHistoryPage({ pageToken });
  const size = sizeOfPage(pageSize);
  const before = pageToken ? Number(pageToken) : Number.MAX_SAFE_INTEGER;
  const rows = await store.read((db) => pastAssessments(db, filter, { before, limit: size + 1 }), requester);
  const { page, continueAfter } = takePage(
    rows,
    size,
    ({ assessment }) => toBinary(TrustAssessmentSchema, assessment).length,
  );
  return {
    assessments: page.map(({ assessment }) => assessment),
    nextPageToken: continueAfter ? `${continueAfter.sequence}` : "",
  };
}
