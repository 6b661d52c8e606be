import type { Knex } from "knex";

export async function addOperationCrashes(db: Knex): Promise<void> {
  await db.schema.alterTable("operations", (table) => {
    // At how many crashes in a row it was running.
    table.integer("crashes").notNullable().defaultTo(0);
    // It may not start until an operation above it, which is in quarantine, has.
    table.boolean("parked").notNullable().defaultTo(false);
    // The size of its workflow state, for which it needs room in memory as for its input.
    table.integer("state_bytes").notNullable().defaultTo(0);
  });
}
