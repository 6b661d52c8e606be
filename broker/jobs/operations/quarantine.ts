// An operation that crashes the broker would do so again at each restart. So one that was running at two
// crashes in a row is a suspect, and suspects run one at a time, each with its children. A third crash then
// ends the one that caused it, and those that only ran beside it get to finish.
import type { Knex } from "knex";
import { chunks } from "../../store/rows.js";
import { type Row, SMALL_COLUMNS } from "./row.js";

export const MAX_CRASHES = 3;

type Counted = Pick<Row, "id" | "parent_id" | "crashes">;

export function isSuspect({ parent_id, crashes }: Counted): boolean {
  return parent_id === null && crashes >= MAX_CRASHES - 1;
}

/** Keeps the children of operations that this crash makes suspects from starting before their turn. */
export async function parkChildren(db: Knex, crashed: readonly Counted[]): Promise<void> {
  const suspects = crashed.filter((row) => isSuspect({ ...row, crashes: row.crashes + 1 }));
  await setParked(db, suspects, true);
}

/** Gives the children that may now start. */
export async function unparkChildren(db: Knex, suspect: Counted): Promise<Row[]> {
  return (await setParked(db, [suspect], false)).filter(({ state }) => state === "queued");
}

/** Changes the unfinished children at every depth, and gives them. */
async function setParked(db: Knex, parents: readonly Counted[], parked: boolean): Promise<Row[]> {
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
