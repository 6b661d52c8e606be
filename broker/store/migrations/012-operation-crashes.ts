import type { Knex } from "knex";

export async function addOperationCrashes(db: Knex): Promise<void> {
  await db.schema.alterTable("operations", (table) => {
    // At how many crashes in a row it was running.
    table.integer("crashes").notNullable().defaultTo(0);
    // It may not start until the operation at the top of its family, which is in quarantine, has.
    table.boolean("parked").notNullable().defaultTo(false);
  });
}
