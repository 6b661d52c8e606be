import { create } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import { AuditKind, type AuditRecord, AuditRecordSchema, type ListAuditRecordsRequest } from "#gen/audit";
import { chunks } from "../../store/rows.js";

const TABLE = "audit_records";
const MAX_DETAIL_LENGTH = 200;
/** More than a record takes without its details. */
export const RECORD_BYTES = 256;
const SIZE = `octet_length(details) + ${RECORD_BYTES}`;

export const KINDS = { admin: AuditKind.ADMIN, trust: AuditKind.TRUST, refusal: AuditKind.REFUSAL } as const;

/** Names and ids. One that is empty is left out. */
export type Details = Readonly<Record<string, string | undefined>>;

export interface Entry {
  readonly kind: keyof typeof KINDS;
  readonly principal: string;
  readonly action: string;
  readonly details: Details;
  readonly outcome: string;
}

export interface Row extends Omit<Entry, "details"> {
  readonly id: string;
  readonly details: string;
  readonly first_at: number;
  last_at: number;
  count: number;
}

export function newRow(entry: Entry): Row {
  const now = Date.now();
  const details = detailsColumn(entry.details);
  return { ...entry, id: timeOrderedId(), details, count: 1, first_at: now, last_at: now };
}

export function detailsColumn(details: Details): string {
  return JSON.stringify(details, (_, value: unknown) =>
    typeof value === "string" ? value.slice(0, MAX_DETAIL_LENGTH) || undefined : value,
  );
}

/** Adds each row, or brings it up to date. */
export async function saveRows(db: Knex, rows: readonly Row[]): Promise<void> {
  for (const chunk of chunks(rows)) {
    await db(TABLE).insert(chunk).onConflict("id").merge(["details", "outcome", "count", "last_at"]);
  }
}

/** Newest first. */
export function readRows(db: Knex, request: ListAuditRecordsRequest, limit: number): Promise<Row[]> {
  const { since, until, principal, kinds, pageToken } = request;
  const query = db(TABLE).orderBy("id", "desc").limit(limit);
  const names = Object.entries(KINDS).flatMap(([name, kind]) => (kinds.includes(kind) ? [name] : []));
  if (kinds.length > 0) query.whereIn("kind", names);
  if (since) query.where("last_at", ">=", columnMs(since));
  if (until) query.where("first_at", "<", columnMs(until));
  if (principal) query.where({ principal });
  if (pageToken) query.where("id", "<", pageToken);
  return query;
}

/** A request may name a time that no column could hold. */
function columnMs(time: Timestamp): number {
  return Math.min(Math.max(timestampMs(time), 0), Number.MAX_SAFE_INTEGER);
}

interface Retention {
  readonly oldestMs: number;
  /** Each kind has its own count, so that no number of refusals pushes out anything else. */
  readonly mostOfKind: number;
  readonly maxBytesOfKind: number;
}

/** A query for each lot of rows that is past the retention. */
export async function surplus(
  db: Knex,
  { oldestMs, mostOfKind, maxBytesOfKind }: Retention,
): Promise<Knex.QueryCallback[]> {
  const lots: Knex.QueryCallback[] = [];
  const old: Knex.QueryCallback = (query) => void query.where("last_at", "<", oldestMs);
  if (await db(TABLE).where(old).first("id")) lots.push(old);
  for (const kind of Object.keys(KINDS)) {
    const edge = await db(TABLE).where({ kind }).orderBy("id", "desc").offset(mostOfKind).first("id");
    for (const last of [edge, await newestPastBytes(db, kind, maxBytesOfKind)]) {
      if (last) lots.push((query) => void query.where({ kind }).where("id", "<=", last.id));
    }
  }
  return lots;
}

async function newestPastBytes(
  db: Knex,
  kind: string,
  maxBytes: number,
): Promise<{ id: string } | undefined> {
  // The plain sum is much cheaper than the running one, and nearly always settles it.
  const { bytes } = await db(TABLE)
    .where({ kind })
    .first<{ bytes: number | null }>(db.raw(`sum(${SIZE}) as bytes`));
  if ((bytes ?? 0) <= maxBytes) return undefined;
  const totals = db(TABLE)
    .where({ kind })
    .select("id", db.raw(`sum(${SIZE}) over (order by id desc) as total`));
  return db.from(totals.as("totals")).where("total", ">", maxBytes).orderBy("id", "desc").first("id");
}

export async function deleteLots(db: Knex, lots: readonly Knex.QueryCallback[]): Promise<void> {
  for (const lot of lots) await db(TABLE).where(lot).delete();
}

export function toRecord({ kind, principal, action, outcome, ...row }: Row): AuditRecord {
  return create(AuditRecordSchema, {
    ...{ kind: KINDS[kind], principal, action, outcome },
    details: JSON.parse(row.details),
    count: BigInt(row.count),
    time: timestampFromMs(Number(row.first_at)),
    lastTime: timestampFromMs(Number(row.last_at)),
  });
}
