import type { Knex } from "knex";

export async function addLineage(db: Knex): Promise<void> {
  await db.schema.alterTable("memories", (table) => {
    table.text("thread");
    // Null means when it was written.
    table.bigInteger("occurred_at");
  });
}
