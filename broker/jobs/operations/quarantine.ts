// An operation that crashes the broker would do so again at each restart. So one that was running at two
// crashes in a row is a suspect, and suspects run one at a time, each with its children. A third crash then
// ends the one that caused it, and those that only ran beside it get to finish.
import type { Knex } from "knex";
import { chunks } from "../../store/rows.js";
import { type Row, SMALL_COLUMNS, storedCallerOf } from "./row.js";

export const MAX_CRASHES = 3;

type Counted = Pick<Row, "id" | "attempts" | "crashes">;

export function isSuspect({ crashes }: Counted): boolean {
  return crashes >= MAX_CRASHES - 1;
}

/**
 * A child can be a suspect by itself, as when its parent runs on another broker. Children take turns with
 * those of their own depth, so that none waits for an ancestor.
 */
export function quarantineOf(row: Row): string | null {
  if (!isSuspect(row)) return null;
  return row.parent_id === null ? "top" : `depth ${storedCallerOf(row).depth}`;
}

/** Keeps the children of operations that this crash makes suspects from starting before their turn. */
export async function parkChildren(db: Knex, crashed: readonly Counted[]): Promise<void> {
  const suspects = crashed.filter((row) => isSuspect({ ...row, crashes: row.crashes + 1 }));
  for (const chunk of chunks(suspects)) {
    // Another broker may have taken one over meanwhile, and started it.
    const attempts = chunk.map(({ id, attempts }) => [id, attempts]);
    const current = await db("operations")
      .where({ state: "running" })
      .whereIn(["id", "attempts"], attempts)
      .select("id");
    await setParked(db, current, true);
  }
}

/** Gives the children that may now start. */
export async function unparkChildren(db: Knex, suspect: Counted): Promise<Row[]> {
  return (await setParked(db, [suspect], false)).filter(({ state }) => state === "queued");
}

/** Changes the unfinished children at every depth, and gives them. */
async function setParked(db: Knex, parents: readonly Pick<Row, "id">[], parked: boolean): Promise<Row[]> {
  const changed: Row[] = [];
  for (const chunk of chunks(parents.map(({ id }) => id))) {
    const children = (): Knex.QueryBuilder =>
      db("operations").whereIn("parent_id", chunk).whereNull("ended_at");
    await children().update({ parked });
    const rows: Row[] = await children().select(SMALL_COLUMNS);
    for (const row of rows.concat(await setParked(db, rows, parked))) changed.push(row);
  }
  return changed;
}
