import type { Knex } from "knex";
import type { SettleDisputeRequest } from "#gen/memory";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { type Caller, originOf } from "../../policy/access/caller.js";
import type { Principal } from "../../policy/access/principal.js";
import { recordEvents } from "../../store/events.js";
import { isHiddenBy, isMemoryId, readAuthorships } from "../../store/lineage/inheritance.js";
import { combine, MEMORY_TABLES, setLineages } from "../../store/lineage/lineage.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import type { TextIndex } from "../../store/text-index.js";
import { openDisputes } from "./corrections.js";
import { forgotten, written } from "./events.js";
import { memoriesById, recordColumns, type StoredMemory, sliced, type View } from "./memory-table.js";
import { dropUnusedReadSets } from "./read-sets.js";
import { memoryCollection } from "./write.js";

const IDS_PER_STEP = 250;

interface Selection {
  readonly stack: string;
  readonly ids: readonly string[];
  /** Undefined means every source. */
  readonly source: string | undefined;
}

/** Forgets all of the memories or none, and returns how many there were. */
export function forgetIds(store: Store, caller: Caller, selection: Selection): Promise<number> {
  const { principal } = caller;
  const { stack, ids, source } = selection;
  return store.write(async (db) => {
    const rows: { id: string; source: string }[] = [];
    for (const table of MEMORY_TABLES) {
      rows.push(...(await db(table).where({ stack }).whereIn("id", ids).select("id", "source")));
    }
    const found = new Set(rows.filter((row) => (source ?? row.source) === row.source).map(({ id }) => id));
    const foreign = rows.find(({ id }) => !found.has(id));
    if (foreign && principal.kind !== "operator") throw notOwn(principal, foreign.id);
    await erase(db, store.textIndex, caller, { ...selection, ids: [...found] });
    return found.size;
  }, inStack(stack));
}

/** This goes from the newest memory to the oldest, so it ends even if the source keeps writing. */
export async function forgetSource(
  store: Store,
  caller: Caller,
  stack: string,
  source: string,
): Promise<number> {
  let count = 0;
  for (const table of MEMORY_TABLES) {
    let ids: string[] = [];
    do {
      const slice = { beforeId: ids.at(-1), limit: IDS_PER_STEP };
      ids = await store.write(async (db) => {
        const next: string[] = await sliced(db(table).where({ stack, source }), slice).pluck("id");
        await erase(db, store.textIndex, caller, { stack, ids: next, source });
        return next;
      }, inStack(stack));
      count += ids.length;
    } while (ids.length === IDS_PER_STEP);
  }
  return count;
}

async function erase(
  db: Knex,
  index: TextIndex,
  caller: Caller,
  { stack, ids, source }: Selection,
): Promise<void> {
  if (ids.length === 0) return;
  const scope = source === undefined ? { stack } : { stack, source };
  const readSets: string[] = [];
  for (const table of MEMORY_TABLES) {
    const rows = db(table).where(scope).whereIn("id", ids);
    readSets.push(...(await rows.clone().whereNotNull("read_set").pluck("read_set")));
    await rows.delete();
  }
  await dropUnusedReadSets(db, stack, readSets);
  await db("corrections").where({ stack }).whereIn("new_id", ids).delete();
  await db("memory_changes").where(scope).whereIn("memory_id", ids).delete();
  await index.remove(db, memoryCollection(stack), ids, source);
  await recordEvents(
    db,
    ids.map((id) => forgotten(originOf(caller), stack, id)),
  );
}

/**
 * Only a goal's source and the operator may change it, so a distrusted source cannot affect a goal that
 * others read.
 */
export function changeGoalStatus(
  store: Store,
  caller: Caller,
  view: View,
  { id, status }: { id: string; status: string },
): Promise<StoredMemory> {
  const { principal } = caller;
  const { stack } = view;
  return store.write(async (db) => {
    const [stored] = await memoriesById(db, { ...view, hiddenSources: [] }, [id]);
    const goal = stored?.memory;
    if (!stored || goal?.record?.kind.case !== "goal") {
      throw brokerError("MEMORY_NOT_FOUND", `The stack "${stack}" has no goal ${id}`);
    }
    if (principal.kind !== "operator" && goal.source !== principal.id) throw notOwn(principal, id);
    goal.record.kind.value.status = status;
    await db("memories")
      .where({ stack, id })
      .update({ status, ...recordColumns(goal.record) });
    await recordEvents(db, [{ ...written(originOf(caller), stack, id, "goal"), hiddenWith: [goal.source] }]);
    return stored;
  }, inStack(stack));
}

/** A source settles the corrections of its own memories, and cannot change what the operator decided. */
export function settle(
  store: Store,
  { principal }: Caller,
  view: View,
  { id, correctionId, decision }: SettleDisputeRequest,
): Promise<StoredMemory | undefined> {
  const { stack } = view;
  const isOperator = principal.kind === "operator";
  const [accepted, rejected] = isOperator ? ["upheld", "overruled"] : ["accepted", "dismissed"];
  return store.write(async (db) => {
    const [old] = await memoriesById(
      db,
      isOperator ? { ...view, hiddenSources: [] } : view,
      [id].filter(isMemoryId),
    );
    if (!old)
      throw brokerError("MEMORY_NOT_FOUND", `The stack "${stack}" has no memory ${id} that can be corrected`);
    if (!isOperator && old.memory.source !== principal.id) throw notOwn(principal, id);
    const copies = db("memories")
      .where({ stack, digest: old.sharedDigest ?? "" })
      .select("id");
    const rows = db("corrections")
      .where({ stack })
      .whereIn("old_id", copies.unionAll(db.select(db.raw("cast(? as text)", [id]))));
    if (correctionId === undefined)
      rows.whereIn("new_id", openDisputes(db, view).where("old_id", id).select("new_id"));
    else rows.whereIn("new_id", [correctionId].filter(isMemoryId));
    if (!isOperator)
      rows.where({ old_source: principal.id }).whereIn("settlement", ["open", "accepted", "dismissed"]);
    if ((await rows.update({ settlement: decision === "accept" ? accepted : rejected })) === 0) {
      const what = correctionId === undefined ? "dispute" : `correction ${correctionId}`;
      throw brokerError("MEMORY_NOT_FOUND", `${id} has no ${what} for ${principal.id} to settle`);
    }
    return (await memoriesById(db, { ...view, hiddenSources: [] }, [id]))[0];
  }, inStack(stack));
}

/** Clears the memories of the sources that are distrusted now, and returns how many were suspect. */
export function confirm(
  store: Store,
  { stack, trust: { distrusted } }: View,
  ids: readonly string[],
): Promise<number> {
  return store.write(async (db) => {
    const changes = [...(await readAuthorships(db, stack, ids)).values()].flat().flatMap((author) => {
      const confirmed = author.lineage.marks.filter((source) => distrusted.includes(source));
      if (confirmed.length === 0 || isHiddenBy(distrusted, author)) return [];
      return { ...author, lineage: combine(author.source, [author.lineage, { confirmed }]) };
    });
    for (const table of MEMORY_TABLES)
      await setLineages(
        db,
        stack,
        table,
        changes.filter((change) => change.table === table),
      );
    return new Set(changes.map(({ id }) => id)).size;
  }, inStack(stack));
}

/**
 * Returns the source whose memories a change may touch. Only the operator may name another, or get
 * undefined, which means all.
 */
export function ownSource(principal: Principal, named: string | undefined): string | undefined {
  if (principal.kind === "operator") return named;
  if (named !== undefined && named !== principal.id) throw notOwn(principal, `those of ${named}`);
  return principal.id;
}

function notOwn({ id }: Principal, what: string): TenonError {
  return brokerError("MEMORY_NOT_OWN", `${id} may change or forget only its own memories, not ${what}`);
}
