import type { Knex } from "knex";

export async function addRanking(db: Knex): Promise<void> {
  await db.schema.alterTable("search_documents", (table) => {
    table.text("thread");
    table.bigInteger("occurred_at");
  });
}
