import type { Knex } from "knex";

/** How a document's file is read, and what was left out of it. Both are JSON, and null means none. */
export async function addDocumentReading(db: Knex): Promise<void> {
  await db.schema.alterTable("documents", (table) => {
    table.text("options");
    table.text("warnings");
  });
  // The readers now cut some files differently, so an import that is under way starts again.
  await db("documents").where({ state: "importing" }).update({ chunk_count: 0 });
}
