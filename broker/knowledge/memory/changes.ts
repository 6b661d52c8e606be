import type { Knex } from "knex";
import type { Memory } from "#gen/memory";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { type Caller, originOf } from "../../policy/access/caller.js";
import type { Principal } from "../../policy/access/principal.js";
import { recordEvents } from "../../store/events.js";
import type { Store } from "../../store/store.js";
import type { TextIndex } from "../../store/text-index.js";
import { forgotten, written } from "./events.js";
import { memoriesById, sliced } from "./memory-table.js";
import { encodeRecord } from "./records.js";
import { memoryCollection } from "./write.js";

const IDS_PER_STEP = 250;
const TABLES = ["memories", "relationship_parts"] as const;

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
    for (const table of TABLES) {
      rows.push(...(await db(table).where({ stack }).whereIn("id", ids).select("id", "source")));
    }
    const found = new Set(rows.filter((row) => (source ?? row.source) === row.source).map(({ id }) => id));
    const foreign = rows.find(({ id }) => !found.has(id));
    if (foreign && principal.kind !== "operator") throw notOwn(principal, foreign.id);
    await erase(db, store.textIndex, caller, { ...selection, ids: [...found] });
    return found.size;
  });
}

/** This goes from the newest memory to the oldest, so it ends even if the source keeps writing. */
export async function forgetSource(
  store: Store,
  caller: Caller,
  stack: string,
  source: string,
): Promise<number> {
  let count = 0;
  for (const table of TABLES) {
    let ids: string[] = [];
    do {
      const slice = { beforeId: ids.at(-1), limit: IDS_PER_STEP };
      ids = await store.write(async (db) => {
        const next: string[] = await sliced(db(table).where({ stack, source }), slice).pluck("id");
        await erase(db, store.textIndex, caller, { stack, ids: next, source });
        return next;
      });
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
  for (const table of TABLES) await db(table).where(scope).whereIn("id", ids).delete();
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
  { stack, id, status }: { stack: string; id: string; status: string },
): Promise<Memory> {
  const { principal } = caller;
  return store.write(async (db) => {
    const [goal] = await memoriesById(db, { stack, hiddenSources: [] }, [id]);
    if (goal?.record?.kind.case !== "goal") {
      throw brokerError("MEMORY_NOT_FOUND", `The stack "${stack}" has no goal ${id}`);
    }
    if (principal.kind !== "operator" && goal.source !== principal.id) throw notOwn(principal, id);
    goal.record.kind.value.status = status;
    await db("memories")
      .where({ stack, id })
      .update({ status, record: encodeRecord(goal.record) });
    await recordEvents(db, [{ ...written(originOf(caller), stack, id, "goal"), hiddenWith: [goal.source] }]);
    return goal;
  });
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
