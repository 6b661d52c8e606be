import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import type { ReadCallLogRequest } from "#gen/calls";
import { brokerError } from "../../base/errors.js";
import { matchesPattern } from "../../base/names.js";
import { MAX_PAGE_BYTES } from "../../base/paging.js";
import { fieldChecker } from "../../base/schemas/fields.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { type Call, callsOf, MAX_SPAN_US, type Position, type Row, TABLE } from "./blocks.js";

type Filter = Pick<ReadCallLogRequest, "since" | "until" | "tool" | "caller" | "outcome">;
type CallRecord = ReturnType<Call["record"]>;

/** A block may hold 200 KB. */
const BLOCKS_PER_READ = 16;
const MAX_TREE_CALLS = 1000;
/** Past any time that a call can end at, and within what a double holds exactly. */
const NEVER_US = 2 ** 52;

export const checkRead = fieldChecker<ReadCallLogRequest>({
  pageToken: {
    pattern: "^(\\d{1,15}-\\d{1,16}-\\d{1,15}-\\d{1,4})?$",
    message: "is not one that a listing gave",
  },
  tool: { pattern: "^[\\w.*-]{0,200}$", message: "is not a pattern of tool ids, such as crm.*" },
  caller: { pattern: "^[\\w:-]{0,80}$", message: "is not a principal's id" },
  outcome: { enum: ["", "ok", "failed", "timeout", "cancelled", "refused", "unfinished"] },
});

export async function lastBlockId(db: Knex): Promise<number> {
  return Number((await db(TABLE).max({ id: "id" }).first())?.id);
}

/**
 * The last calls in the blocks up to that id, the oldest first. A page token holds that id and the position of its
 * page's oldest call, so later pages are of the same blocks and never meet what a follower gets.
 */
export async function pageOfCalls(
  store: Store,
  request: Filter & { readonly pageToken: string },
  count: number,
  lastId: number,
  signal: AbortSignal,
): Promise<{ calls: Call[]; nextPageToken: string }> {
  if (count === 0) return { calls: [], nextPageToken: "" };
  const token = request.pageToken ? request.pageToken.split("-").map(Number) : [];
  const [maxId = lastId, endedAtUs = NEVER_US, blockId = 0, index = 0] = token;
  const calls = await lastCalls(store, request, count + 1, { maxId, endedAtUs, blockId, index }, signal);
  const oldest = calls.length > count ? calls[1] : undefined;
  return {
    calls: calls.slice(-count),
    nextPageToken: oldest ? [maxId, oldest.endedAtUs, oldest.blockId, oldest.index].join("-") : "",
  };
}

function inOrder(a: Position, b: Position): number {
  return a.endedAtUs - b.endedAtUs || a.blockId - b.blockId || a.index - b.index;
}

async function lastCalls(
  store: Store,
  filter: Filter,
  count: number,
  { maxId, ...before }: Position & { readonly maxId: number },
  signal: AbortSignal,
): Promise<Call[]> {
  const [sinceUs, untilUs] = rangeOf(filter);
  let calls: Call[] = [];
  let sortedAt = 0;
  const keepLatest = (): void => {
    calls = calls.sort((a, b) => inOrder(b, a)).slice(0, count);
    sortedAt = calls.length;
  };
  for (let after = { last_at: Math.min(untilUs, before.endedAtUs) + MAX_SPAN_US, id: 0 }; ; ) {
    signal.throwIfAborted();
    const { last_at, id } = after;
    const rows: Row[] = await store.read((db) =>
      matching(db, filter)
        .whereBetween("last_at", [sinceUs, last_at])
        // As a sum, so that no planner scans by id for it.
        .whereRaw("id + 0 <= ? and (last_at < ? or id + 0 < ?)", [maxId, last_at, id])
        .orderByRaw("last_at desc, id desc")
        .limit(BLOCKS_PER_READ),
    );
    for (const row of rows) calls.push(...callsIn(row, filter).filter((call) => inOrder(call, before) < 0));
    const last = rows.at(-1);
    if (!last || rows.length < BLOCKS_PER_READ) break;
    after = { last_at: last.last_at, id: last.id ?? 0 };
    if (calls.length < count || calls.length < sortedAt * 1.1) continue;
    keepLatest();
    // Blocks overlap in time, but no later one has a call that ended after this one's last.
    if ((calls.at(-1)?.endedAtUs ?? 0) > last.last_at) break;
  }
  keepLatest();
  return calls.reverse();
}

/** The calls that have ended, in the next blocks after that id. `afterId` stays as it was if there are none. */
export async function nextCalls(
  db: Knex,
  filter: Filter,
  afterId: number,
): Promise<{ calls: Call[]; afterId: number }> {
  const lastId = await lastBlockId(db);
  const rows: Row[] = await matching(db, filter)
    .whereBetween("id", [afterId + 1, lastId])
    .orderBy("id")
    .limit(BLOCKS_PER_READ);
  const calls = rows.flatMap((row) => (row.outcome === "unfinished" ? [] : callsIn(row, filter)));
  const reached = rows.length === BLOCKS_PER_READ ? rows.at(-1)?.id : lastId;
  return { calls: calls.sort(inOrder), afterId: Math.max(afterId, reached ?? 0) };
}

/** The call, and then those below it, level by level. */
export async function callTree(
  store: Store,
  id: string,
): Promise<{ calls: CallRecord[]; cutShort: boolean }> {
  const root = await find(store, id);
  if (!root) throw brokerError("CALL_NOT_FOUND", "The history has no call with that id");
  const calls = [root];
  let bytes = 0;
  for (let level = [id]; level.length > 0; ) {
    const [parents, start] = [level, calls.length];
    for await (const row of blocks(store, (db) => db(TABLE).whereIn("parent", parents))) {
      for (const call of callsOf(row)) {
        const record = call.record();
        bytes += 512 + Buffer.byteLength(`${record.input}${record.output}${record.error}${record.memoryIds}`);
        if (calls.length === MAX_TREE_CALLS || bytes > MAX_PAGE_BYTES) return { calls, cutShort: true };
        calls.push(record);
      }
    }
    level = calls.slice(start).map((call) => call.id);
  }
  return { calls, cutShort: false };
}

async function find(store: Store, id: string): Promise<CallRecord | undefined> {
  const [, series, digits] = /^([\da-f]{10})-(\d{1,15})$/.exec(id) ?? [];
  if (!series) return undefined;
  const number = Number(digits);
  const holding = (db: Knex): Knex.QueryBuilder =>
    db(TABLE).where({ series }).where("max_number", ">=", number).where("min_number", "<=", number);
  for await (const row of blocks(store, holding)) {
    const found = callsOf(row)
      .map((call) => call.record())
      .find((record) => record.id === id);
    if (found) return found;
  }
  return undefined;
}

async function* blocks(store: Store, select: (db: Knex) => Knex.QueryBuilder): AsyncGenerator<Row> {
  for (let offset = 0; ; offset += BLOCKS_PER_READ) {
    const rows: Row[] = await store.read((db) =>
      select(db).orderByRaw("id + 0").offset(offset).limit(BLOCKS_PER_READ),
    );
    yield* rows;
    if (rows.length < BLOCKS_PER_READ) return;
  }
}

function matching(db: Knex, { tool, caller, outcome }: Filter): Knex.QueryBuilder {
  const query = db(TABLE).where({ ...(caller && { caller }), ...(outcome && { outcome }) });
  // LIKE lets more through than the pattern does, so `callsIn` tests again.
  if (tool.includes("*")) return query.where("tool", "like", toColumn(tool).replaceAll("*", "%"));
  return tool ? query.where({ tool: toColumn(tool) }) : query;
}

function callsIn(row: Row, filter: Filter): Call[] {
  const [sinceUs, untilUs] = rangeOf(filter);
  if (filter.tool && !matchesPattern(filter.tool, fromColumn(row.tool))) return [];
  return callsOf(row).filter(({ endedAtUs }) => endedAtUs >= sinceUs && endedAtUs < untilUs);
}

function rangeOf({ since, until }: Filter): [number, number] {
  const inUs = (ms: number): number => Math.min(Math.max(ms * 1000, 0), NEVER_US);
  return [since ? inUs(timestampMs(since)) : 0, until ? inUs(timestampMs(until)) : NEVER_US];
}
