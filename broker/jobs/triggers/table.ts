// The tables "triggers", which has how each has fared, and "trigger_firings", which keeps a firing from a second run.
import type { Knex } from "knex";
import type { Armed } from "./armed.js";

export interface TriggerRow {
  readonly workflow: string;
  readonly key: string;
  readonly scheduled_until: number | null;
  readonly scheduled_run_id: string | null;
  readonly last_at: number | null;
  readonly last_run_id: string | null;
  readonly problem: string | null;
  readonly problem_at: number | null;
}

export interface FiringRow {
  readonly id: string;
  readonly run_id: string;
  readonly root: string;
  /** The sequence of its event. */
  readonly event: number | null;
  readonly expires_at: number;
}

const ROWS_PER_WRITE = 1000;

export function readTriggers(db: Knex): Promise<TriggerRow[]> {
  return db("triggers");
}

export function readTrigger(db: Knex, { row }: Armed): Promise<TriggerRow | undefined> {
  return db("triggers").where(row).first();
}

/** Gives false if its workflow has been removed. */
export async function updateTrigger(db: Knex, { row }: Armed, change: Partial<TriggerRow>): Promise<boolean> {
  if ((await db("triggers").where(row).update(change)) > 0) return true;
  if (!(await db("workflows").where({ name: row.workflow }).first("name"))) return false;
  await db("triggers").insert({ ...row, ...change });
  return true;
}

export async function runOfFiring(db: Knex, id: string): Promise<string | undefined> {
  return (await db("trigger_firings").where({ id }).first("run_id"))?.run_id;
}

export async function hasFirings(db: Knex, root: string, count: number): Promise<boolean> {
  return Boolean(
    await db("trigger_firings")
      .where({ root })
      .offset(count - 1)
      .first("id"),
  );
}

export async function insertFiring(db: Knex, row: FiringRow): Promise<void> {
  await db("trigger_firings").insert(row);
}

/** Keeps those of the events after the cursor, which may be read again. Gives whether there may be more. */
export async function deleteExpiredFirings(db: Knex, cursor: number): Promise<boolean> {
  const expired = db("trigger_firings")
    .where("expires_at", "<", Date.now())
    .whereRaw("coalesce(event, 0) <= ?", [cursor])
    .limit(ROWS_PER_WRITE)
    .select("id");
  return (await db("trigger_firings").whereIn("id", expired).delete()) === ROWS_PER_WRITE;
}
