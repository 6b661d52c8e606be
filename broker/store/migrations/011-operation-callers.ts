import type { Knex } from "knex";

export async function addOperationCallers(db: Knex): Promise<void> {
  await db.schema.alterTable("operations", (table) => {
    // JSON: who sent the request, on whose behalf, and the stacks that it was limited to.
    table.text("caller");
  });
}
