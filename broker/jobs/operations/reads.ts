import type { Knex } from "knex";
import { validate as isId } from "uuid";
import type { Operation } from "#gen/operations";
import { sizeOfPage, takePage } from "../../base/paging.js";
import { fieldChecker, PAGE_TOKEN } from "../../base/schemas/fields.js";
import type { Caller } from "../../policy/access/caller.js";
import { chunks, toColumn } from "../../store/rows.js";
import { operationNotFound, takenOver } from "./errors.js";
import type { RunningOperation } from "./kind.js";
import { unpack, unpackTexts } from "./pieces.js";
import { type Row, SMALL_COLUMNS, STATES, toOperation, UNFINISHED_STATES } from "./row.js";

const checkList = fieldChecker<ListRequest>({ pageToken: PAGE_TOKEN, state: { enum: STATES } });

export interface ListRequest {
  readonly state?: string | undefined;
  readonly kind?: string | undefined;
  readonly name?: string | undefined;
  /** Without it, only operations that have no parent are listed. */
  readonly parentId?: string | undefined;
  readonly pageSize?: number | undefined;
  readonly pageToken?: string | undefined;
}

export interface OperationPage {
  readonly operations: Operation[];
  readonly nextPageToken: string;
}

/** Another's operation is answered like one that does not exist. */
export async function readOperation(db: Knex, caller: Caller, id: string): Promise<Row> {
  const row: Row | undefined = isId(id) ? await visibleTo(db, caller).where({ id }).first() : undefined;
  if (!row) throw operationNotFound(id);
  return unpackTexts(db, row);
}

/** Leaves out input and output. */
export async function readRows(db: Knex, ids: string[]): Promise<Row[]> {
  const rows: Row[] = [];
  for (const chunk of chunks(ids))
    rows.push(...(await db("operations").whereIn("id", chunk).select(SMALL_COLUMNS)));
  return rows;
}

export type RunningRow = Pick<Row, "id" | "attempts" | "broker" | "crashes">;

export function readRunning(db: Knex): Promise<RunningRow[]> {
  return db("operations").where({ state: "running" }).select("id", "attempts", "broker", "crashes");
}

/** For a write that must not follow a takeover of which this broker has not heard yet. A later takeover waits for the write. */
export async function requireCurrent(db: Knex, { id, attempt }: RunningOperation): Promise<void> {
  const row = await db("operations")
    .where({ id, state: "running", attempts: attempt })
    .forShare()
    .first("id");
  if (!row) throw takenOver();
}

export async function readPayload(
  db: Knex,
  row: Row,
): Promise<{ inputJson: string; workflowStateJson: string }> {
  const found = await db("operations").where({ id: row.id }).first("input");
  if (!found) throw operationNotFound(row.id);
  const hash = row.workflow_state_hash;
  const shared = hash
    ? await db("workflow_states").where({ operation_id: row.parent_id, hash }).first("state")
    : undefined;
  const { input = "" } = await unpackTexts(db, { ...row, input: found.input, output: null });
  return { inputJson: input, workflowStateJson: await unpack(db, shared?.state ?? "") };
}

export async function listOperations(db: Knex, caller: Caller, request: ListRequest): Promise<OperationPage> {
  const { state, kind, name, parentId, pageSize = 0, pageToken = "" } = request;
  checkList(request);
  const size = sizeOfPage(pageSize);
  const query = visibleTo(db, caller).where({ parent_id: parentId ?? null });
  if (state !== undefined) query.where({ state });
  if (kind !== undefined) query.where({ kind });
  if (name !== undefined) query.where({ name: toColumn(name) });
  if (pageToken) query.where("id", "<", pageToken);
  const rows: Row[] = await query
    .select(SMALL_COLUMNS)
    .orderBy("id", "desc")
    .limit(size + 1);
  const { page, continueAfter } = takePage(rows, size, (row) => Buffer.byteLength(JSON.stringify(row)));
  return { operations: page.map((row) => toOperation(row)), nextPageToken: continueAfter?.id ?? "" };
}

function visibleTo(db: Knex, { principal: { kind, id }, stackIds }: Caller): Knex.QueryBuilder {
  const owned = db("operations").where(kind === "operator" ? {} : { owner: id });
  return stackIds ? owned.whereIn("stack", stackIds) : owned;
}

export interface OperationCount {
  readonly kind: string;
  readonly state: string;
  readonly count: number;
}

export async function countUnfinished(db: Knex): Promise<OperationCount[]> {
  const rows: OperationCount[] = await db("operations")
    .whereIn("state", UNFINISHED_STATES)
    .groupBy("kind", "state")
    .select("kind", "state")
    .count({ count: "*" });
  return rows.map((row) => ({ ...row, count: Number(row.count) }));
}
