import type { Knex } from "knex";
import { MINUTE_US, MinuteTotal, saveTotals } from "../call-totals.js";

const BLOCKS_PER_READ = 250;

/** The totals of each minute's calls, starting with those that the history has. */
export async function addCallTotals(db: Knex): Promise<void> {
  await db.schema.createTable("call_totals", (table) => {
    table.bigInteger("minute").notNullable();
    // Each broker writes rows of its own.
    table.text("id").notNullable();
    // JSON: the calls by outcome, and by duration.
    table.text("counts").notNullable();
    table.primary(["minute", "id"]);
  });
  const totals = new Map<number, MinuteTotal>();
  for (let afterId = 0; ; ) {
    const blocks: { id: number; outcome: string; calls: string }[] = await db("call_blocks")
      .where("id", ">", afterId)
      .orderBy("id")
      .limit(BLOCKS_PER_READ)
      .select("id", "outcome", "calls");
    if (blocks.length === 0) break;
    for (const { id, outcome, calls } of blocks) {
      afterId = id;
      if (outcome === "unfinished") continue;
      // Each call has three numbers, of which the second is the step from the last call's end and the third its duration.
      const { first, numbers } = JSON.parse(calls);
      for (let index = 0, atUs = first.atUs; index < numbers.length; index += 3) {
        atUs += numbers[index + 1];
        const minute = Math.floor(atUs / MINUTE_US);
        const total = totals.get(minute) ?? new MinuteTotal(minute);
        totals.set(minute, total);
        total.counts.add(outcome, numbers[index + 2]);
      }
    }
  }
  await saveTotals(
    db,
    Array.from(totals.values(), (total) => total.toRow()),
  );
}
