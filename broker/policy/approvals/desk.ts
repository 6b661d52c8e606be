// What an approver sees and does.
import type { Knex } from "knex";
import type { Approval } from "#gen/approvals";
import { brokerError } from "../../base/errors.js";
import { type PageRequest, sizeOfPage, takePage } from "../../base/paging.js";
import { fieldChecker, PAGE_TOKEN } from "../../base/schemas/fields.js";
import type { Caller } from "../access/caller.js";
import { decide, type Row, requestOf, rows, toApproval } from "./table.js";

const MAX_LISTED_INPUT_BYTES = 64 * 1024;
/** So that the inputs of a page are not too much to read at once. */
const MAX_PAGE_SIZE = 200;

const checkList = fieldChecker<PageRequest>({ pageToken: PAGE_TOKEN });
const checkDecision = fieldChecker<{ reason: string }>({ reason: { maxBytes: 1000 } });

export async function listPending(
  db: Knex,
  caller: Caller,
  request: PageRequest,
): Promise<{ approvals: Approval[]; nextPageToken: string }> {
  checkList(request);
  const size = Math.min(sizeOfPage(request.pageSize), MAX_PAGE_SIZE);
  const input = db.raw(`case when octet_length(input) <= ${MAX_LISTED_INPUT_BYTES} then input end as input`);
  const found: Row[] = await pending(db, caller)
    .select(input)
    .where("id", ">", request.pageToken)
    .orderBy("id")
    .limit(size + 1);
  const { page, continueAfter } = takePage(found, size, ({ request, input }) =>
    Buffer.byteLength(request + input),
  );
  return { approvals: page.map(toApproval), nextPageToken: continueAfter?.id ?? "" };
}

export async function getPending(db: Knex, caller: Caller, id: string): Promise<Approval> {
  return toApproval(await find(pending(db, caller).select("input"), id));
}

export async function decidePending(
  db: Knex,
  caller: Caller,
  id: string,
  state: "approved" | "denied",
  reason: string,
): Promise<Row> {
  checkDecision({ reason });
  const { principal } = caller;
  const row = await find(pending(db, caller), id);
  const { origin, chain } = requestOf(row);
  if (principal.kind !== "operator" && [origin.source, ...chain].includes(principal.id))
    throw brokerError(
      "APPROVER_IN_CHAIN",
      `${principal.id} made this call or led to it, so another has to decide`,
    );
  return decide(db, row, state, principal.id, reason);
}

function pending(db: Knex, { stackIds }: Caller): Knex.QueryBuilder {
  const query = rows(db).where({ state: "pending" }).where("expires_at", ">", Date.now());
  return stackIds ? query.whereIn("stack", stackIds) : query;
}

async function find(query: Knex.QueryBuilder, id: string): Promise<Row> {
  const row: Row | undefined = /^[\da-f-]{36}$/.test(id) ? (await query.where({ id }))[0] : undefined;
  if (row) return row;
  throw brokerError(
    "APPROVAL_NOT_FOUND",
    "No call waits under that id. It may have been settled, or its caller may have left",
  );
}
