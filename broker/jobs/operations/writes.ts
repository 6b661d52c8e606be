import type { Knex } from "knex";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { recordEvents } from "../../store/events.js";
import { chunks, groupBy, insertRows } from "../../store/rows.js";
import type { BatchWrite } from "../../store/writer.js";
import { refusalsByTable } from "./backlog.js";
import type { QueueRequest } from "./kind.js";
import { pack, packTexts, unpackTexts } from "./pieces.js";
import {
  failureColumn,
  hasEnded,
  type Row,
  SMALL_COLUMNS,
  storedCallerOf,
  toOperation,
  UNFINISHED_STATES,
} from "./row.js";
import type { Transition } from "./transitions.js";

const MAX_MESSAGE_LENGTH = 1000;

interface Insertion {
  readonly row: Row;
  readonly workflowStateJson: string | undefined;
  readonly claim: QueueRequest["claim"];
}

interface Change {
  readonly id: string;
  readonly transition: Transition;
}

/** Gives for each its row, or the row that had its key already, or its claim's error, or nothing if its parent has ended. */
export async function insertOperations(
  db: Knex,
  items: Insertion[],
): Promise<(Row | TenonError | undefined)[]> {
  const results = new Map<Insertion, Row | TenonError>();
  for (const [parentId, group] of groupBy(items, ({ row }) => row.parent_id)) {
    const parent: Row | undefined = parentId
      ? await db("operations").where({ id: parentId }).first("state")
      : undefined;
    const isOpen = parentId === null || (parent !== undefined && !hasEnded(parent));
    const keys = group.flatMap(({ row }) => row.key ?? []);
    const byKey = new Map<string | null, Row>();
    for (const row of await readChildren(db, parentId, keys)) byKey.set(row.key, await unpackTexts(db, row));
    const fresh: Insertion[] = [];
    for (const item of group) {
      const existing = byKey.get(item.row.key) ?? (await item.claim?.(db, item.row.id));
      if (existing) results.set(item, existing);
      else if (isOpen) {
        results.set(item, item.row);
        fresh.push(item);
        if (item.row.key !== null) byKey.set(item.row.key, item.row);
      }
    }
    const rows: Row[] = [];
    for (const { row } of fresh) rows.push(await packTexts(db, parentId, row));
    await insertRows(db, "operations", rows);
    for (const [hash, [first]] of groupBy(fresh, ({ row }) => row.workflow_state_hash)) {
      if (hash === null || parentId === null) continue;
      const key = { operation_id: parentId, hash };
      if (await db("workflow_states").where(key).first("hash")) continue;
      const state = await pack(db, parentId, first?.workflowStateJson ?? "");
      await db("workflow_states").insert({ ...key, state });
    }
  }
  return items.map((item) => results.get(item));
}

/** Makes an `insertOperations` that gives a refusal for each that its owner has no room for. */
export function insertWithin(limits: Limits): BatchWrite<Insertion, Row | TenonError | undefined> {
  return async (db, items) => {
    const refusals = await refusalsByTable(
      db,
      items.map(({ row }) => row),
      limits,
    );
    const admitted = items.filter(({ row }) => !refusals.has(row));
    const stored = (await insertOperations(db, admitted)).values();
    return items.map(({ row }) => refusals.get(row) ?? stored.next().value);
  };
}

/** Their large texts are still packed. */
export async function readChildren(db: Knex, parentId: string | null, keys: string[]): Promise<Row[]> {
  return keys.length === 0 ? [] : db("operations").where({ parent_id: parentId }).whereIn("key", keys);
}

export interface Changed {
  /** The row as it is now, without input and output. */
  readonly row: Row;
  /** The children that were cancelled, since none outlives its parent. */
  readonly orphans: Row[];
}

/** Gives nothing where the transition did not apply. */
export async function changeOperations(db: Knex, changes: Change[]): Promise<(Changed | undefined)[]> {
  const ids = changes.map(({ id }) => id);
  const found: Row[] = await db("operations").whereIn("id", ids).select(SMALL_COLUMNS);
  const rows = new Map(found.map((row) => [row.id, row]));
  const results: (Changed | undefined)[] = [];
  for (const { id, transition } of changes) {
    const row = rows.get(id);
    const patch = row && transition(row);
    const changed = patch && { row: { ...row, ...patch, output: null }, orphans: [] };
    results.push(changed);
    if (!changed) continue;
    await db("operations")
      .where({ id })
      .update(await packTexts(db, changed.row.parent_id, patch));
    rows.set(id, changed.row);
  }
  const ended = new Map(
    results.flatMap((changed) => (changed && hasEnded(changed.row) ? [[changed.row.id, changed]] : [])),
  );
  if (ended.size === 0) return results;
  await recordEndings(
    db,
    Array.from(ended.values(), ({ row }) => row),
  );
  const children = db("operations")
    .whereIn("parent_id", [...ended.keys()])
    .whereNull("ended_at");
  for (const id of new Set<string>(await children.pluck("parent_id"))) {
    const message = "Its parent operation has ended";
    for (const orphan of await cancelOperations(db, "parent_id", id, message))
      ended.get(id)?.orphans.push(orphan);
  }
  return results;
}

/** Cancels what is unfinished of those whose column has the value, and of their children, and gives them. */
export async function cancelOperations(
  db: Knex,
  column: "id" | "parent_id" | "stack",
  value: string,
  message: string,
): Promise<Row[]> {
  const cancelled: Row[] = [];
  const cancel = async (by: string, values: string[]): Promise<void> => {
    const unfinished = db("operations").whereIn(by, values).whereNull("ended_at");
    const rows: Row[] = await unfinished.select(SMALL_COLUMNS);
    for (const [mayHaveRun, group] of groupBy(rows, ({ attempts }) => attempts > 0)) {
      const error = brokerError("CANCELLED", message, { mayHaveRun });
      const patch = { state: "cancelled", failure: failureColumn(error), ended_at: Date.now() } as const;
      for (const chunk of chunks(group)) {
        await db("operations")
          .whereIn(
            "id",
            chunk.map(({ id }) => id),
          )
          .update(patch);
        cancelled.push(...chunk.map((row) => ({ ...row, ...patch })));
      }
    }
    for (const chunk of chunks(rows))
      await cancel(
        "parent_id",
        chunk.map(({ id }) => id),
      );
  };
  await cancel(column, [value]);
  await recordEndings(db, cancelled);
  return cancelled;
}

/** A run's steps make no events, since one run may have a hundred thousand. */
async function recordEndings(db: Knex, rows: readonly Row[]): Promise<void> {
  const events = rows
    .filter(({ parent_id }) => parent_id === null)
    .map((row) => {
      const { id, kind, name, state, failure } = toOperation(row);
      const { onBehalfOf, firing } = storedCallerOf(row);
      const error = state === "succeeded" ? undefined : failure;
      const data = {
        id,
        kind,
        name,
        state,
        reason: error?.reason ?? "",
        message: error?.message.slice(0, MAX_MESSAGE_LENGTH) ?? "",
      };
      return {
        type: "operation.ended",
        origin: { source: row.owner, onBehalfOf, firing },
        stack: row.stack,
        data,
      };
    });
  await recordEvents(db, events);
}

export function readUnfinished(db: Knex): Promise<Row[]> {
  return db("operations").whereIn("state", UNFINISHED_STATES).select(SMALL_COLUMNS).orderBy("id");
}

export function readQueuedWith(db: Knex, tokenId: string): Promise<Row[]> {
  return db("operations").where({ state: "queued", token_id: tokenId }).select(SMALL_COLUMNS);
}
