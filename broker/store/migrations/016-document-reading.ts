import type { Knex } from "knex";

/** How a document's file is read, and what was left out of it. Both are JSON, and null means none. */
export async function addDocumentReading(db: Knex): Promise<void> {
  await db.schema.alterTable("documents", (table) => {
    table.text("options");
    table.text("warnings");
  });
}
