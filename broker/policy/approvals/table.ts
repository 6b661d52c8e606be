// The table "approvals". Each change records its event in the same write.
import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Approval, ApprovalSchema } from "#gen/approvals";
import { type Origin, recordEvents } from "../../store/events.js";
import { toColumn } from "../../store/rows.js";

export const TABLE = "approvals";

export interface Row {
  readonly id: string;
  readonly state: "pending" | "approved" | "denied";
  /** Null for a caller that waits on its connection. */
  readonly operation_id: string | null;
  readonly stack: string | null;
  readonly digest: string;
  readonly expires_at: number;
  readonly decided_by: string | null;
  readonly denial: string | null;
  /** A Request as JSON. */
  readonly request: string;
  /** It is read only where it is shown. */
  readonly input?: string | null;
}

export interface Request {
  readonly tool: string;
  readonly origin: Origin;
  readonly chain: readonly string[];
  readonly rule: number;
  readonly reason: string;
  readonly atMs: number;
}

export function rows(db: Knex): Knex.QueryBuilder<Row, Row[]> {
  return db(TABLE).select(
    "id",
    "state",
    "operation_id",
    "stack",
    "digest",
    "expires_at",
    "decided_by",
    "denial",
    "request",
  );
}

export function requestOf({ request }: Row): Request {
  return JSON.parse(request);
}

export async function insert(db: Knex, row: Row): Promise<void> {
  await db(TABLE).insert(row);
  const { rule, reason } = requestOf(row);
  await record(db, "approval.requested", row, { rule, reason });
}

/** `by` is empty if the time is up. */
export async function decide(
  db: Knex,
  row: Row,
  state: "approved" | "denied",
  by: string,
  reason: string,
): Promise<Row> {
  const change = { state, decided_by: by, denial: toColumn(reason) };
  await db(TABLE).where({ id: row.id }).update(change);
  await record(db, "approval.decided", row, { decision: state, decided_by: by, reason });
  return { ...row, ...change };
}

/** One that is still pending is withdrawn. */
export async function remove(db: Knex, row: Row): Promise<void> {
  await db(TABLE).where({ id: row.id }).delete();
  if (row.state === "pending")
    await record(db, "approval.decided", row, { decision: "withdrawn", decided_by: "", reason: "" });
}

function record(db: Knex, type: string, row: Row, more: object): Promise<void> {
  const { tool, origin } = requestOf(row);
  return recordEvents(db, [
    { type, origin, stack: row.stack, data: { id: row.id, tool, caller: origin.source, ...more } },
  ]);
}

export function toApproval(row: Row): Approval {
  const { tool, origin, chain, rule, reason, atMs } = requestOf(row);
  return create(ApprovalSchema, {
    ...{
      id: row.id,
      tool,
      caller: origin.source,
      inputJson: row.input ?? "",
      chain: [...chain],
      rule,
      reason,
    },
    stackId: row.stack ?? undefined,
    operationId: row.operation_id ?? "",
    requestedAt: timestampFromMs(atMs),
    expiresAt: timestampFromMs(row.expires_at),
  });
}
