// The table "corrections": which memory says that it replaces which. Whether it does is decided at each read.
import type { Knex } from "knex";
import {
  dependsOn,
  isOpenDispute,
  type Settlement,
  type SourceTrust,
  takesEffect,
  visibleCorrections,
} from "../../store/lineage/conditions.js";
import { isMemoryId } from "../../store/lineage/inheritance.js";
import { memoryDocuments } from "../../store/lineage/lineage.js";
import { chunks, insertRows } from "../../store/rows.js";

const TABLE = "corrections";
/** Of each memory, so many corrections in effect are named, and so many disputes. */
const MAX_NAMED = 100;

export interface Correction {
  readonly old_id: string;
  readonly new_id: string;
  /** If not, it is a dispute. */
  readonly takes_effect: boolean | number;
}

interface Scope {
  readonly stack: string;
  readonly trust: SourceTrust;
  readonly withoutSuspect?: boolean;
}

interface Corrector {
  readonly id: string;
  readonly record: { readonly supersedes: readonly string[] };
  readonly corrections?: Readonly<Record<string, Settlement>> | undefined;
}

/** Call `resolveCorrections` once the old memories are there too. */
export function insertCorrections(db: Knex, stack: string, correctors: readonly Corrector[]): Promise<void> {
  const rows = correctors.flatMap(({ id, record, corrections = {} }) =>
    [...new Set([...record.supersedes, ...Object.keys(corrections)])]
      .filter((oldId) => isMemoryId(oldId) && oldId !== id)
      .map((oldId) => ({ stack, old_id: oldId, new_id: id, settlement: corrections[oldId] ?? "open" })),
  );
  return insertRows(db, TABLE, rows);
}

/** Ties corrections to the memories that they name: those of these new memories, or else all of the stack's. */
export async function resolveCorrections(db: Knex, stack: string, newIds?: readonly string[]): Promise<void> {
  for (const some of newIds ? chunks(newIds) : [undefined]) {
    const rows = (): Knex.QueryBuilder => {
      const all = db(TABLE).where({ stack });
      return some ? all.whereIn("new_id", some) : all;
    };
    const source = db("memories")
      .where({ stack, id: db.ref("corrections.old_id") })
      .select("source");
    await rows().whereNull("old_source").update({ old_source: source });
    await memoryDocuments(db, stack)
      .whereIn("item_id", rows().whereNotNull("old_source").select("old_id"))
      .whereNull("corrected_in")
      .update({ corrected_in: stack });
  }
}

/**
 * Memories that correct each other in a circle would all be gone, and only an import can bring such. Each
 * circle has a memory that names a later corrector, and that claim is dropped before it is resolved.
 */
export async function breakCircles(db: Knex, stack: string): Promise<void> {
  const byOld = db(`${TABLE} as next`).where({
    "next.stack": stack,
    "next.new_id": db.ref("corrections.old_id"),
  });
  await db(TABLE)
    .where({ stack })
    .whereNull("old_source")
    .whereRaw("old_id > new_id")
    .whereExists(byOld)
    .delete();
}

/** The corrections of these memories that take effect or dispute them, the newest first. */
export async function correctionsOf(
  db: Knex,
  { stack, trust, withoutSuspect }: Scope,
  ids: readonly string[],
): Promise<Correction[]> {
  if (ids.length === 0) return [];
  const inEffect = takesEffect(db, trust);
  const judged = visibleCorrections(db, "dispute", trust)
    .where("dispute.stack", stack)
    .whereIn("old_id", ids)
    .whereRaw("(? or ?)", [inEffect, isOpenDispute(db, trust)])
    .select("old_id", "new_id", db.raw("? as takes_effect", [inEffect]));
  // Only the newest disputes are shown, and those that are left out must not take their places.
  if (withoutSuspect) judged.whereRaw("not ?", [dependsOn(db, "corrector.lineage", trust.distrusted)]);
  const numbered = db
    .from(judged.as("judged"))
    .select(
      "*",
      db.raw("row_number() over (partition by old_id, takes_effect order by new_id desc) as place"),
    );
  return db.from(numbered.as("numbered")).where("place", "<=", MAX_NAMED).orderBy("new_id", "desc");
}

/** The open disputes of a stack, to be narrowed further. */
export function openDisputes(db: Knex, { stack, trust }: Scope): Knex.QueryBuilder {
  return visibleCorrections(db, "dispute", trust)
    .where("dispute.stack", stack)
    .whereRaw("old_source is not null and ?", [isOpenDispute(db, trust)]);
}
