import type { Knex } from "knex";
import type { HistorySettings } from "../../base/config/governance.js";
import { MINUTE_US, TOTALS_TABLE } from "../../store/call-totals.js";
import type { Store } from "../../store/store.js";
import { TABLE } from "./blocks.js";

const ROWS_PER_WRITE = 500;

/** Destructive and approved calls may take half of the room, and ordinary ones have what those leave. */
export async function trimHistory(store: Store, { maxAgeMs, maxBytes }: HistorySettings): Promise<void> {
  const tooOld = (db: Knex): Knex.QueryBuilder =>
    db(TABLE)
      .where("last_at", "<", Math.max(0, Date.now() - maxAgeMs) * 1000)
      .limit(ROWS_PER_WRITE)
      .select("id");
  while ((await store.read((db) => tooOld(db))).length > 0)
    await store.write((db) => db(TABLE).whereIn("id", tooOld(db)).delete());
  await trimTotals(store, Math.floor(((Date.now() - maxAgeMs) * 1000) / MINUTE_US));
  const keptBytes = await trimTo(store, 1, maxBytes / 2);
  await trimTo(store, 0, maxBytes - keptBytes);
}

async function trimTotals(store: Store, firstMinute: number): Promise<void> {
  const tooOld = (db: Knex): Knex.QueryBuilder =>
    db(TOTALS_TABLE).where("minute", "<", Math.max(0, firstMinute)).limit(ROWS_PER_WRITE).select("minute");
  while ((await store.read((db) => tooOld(db))).length > 0)
    await store.write((db) => db(TOTALS_TABLE).whereIn("minute", tooOld(db)).delete());
}

/** Gives the bytes that are left. */
async function trimTo(store: Store, isKept: 0 | 1, maxBytes: number): Promise<number> {
  const blocks = (db: Knex): Knex.QueryBuilder => db(TABLE).where({ is_kept: isKept });
  let bytes = Number((await store.read((db) => blocks(db).sum({ total: "bytes" }).first())).total);
  while (bytes > maxBytes) {
    const oldest: { id: number; bytes: number }[] = await store.read((db) =>
      blocks(db).orderBy("id").limit(ROWS_PER_WRITE).select("id", "bytes"),
    );
    let lastId = 0;
    for (const block of oldest) if (bytes > maxBytes) [bytes, lastId] = [bytes - block.bytes, block.id];
    if (lastId === 0) return 0;
    await store.write((db) => blocks(db).where("id", "<=", lastId).delete());
  }
  return bytes;
}
