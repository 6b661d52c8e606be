import type { Knex } from "knex";

/** Used only where several brokers share the database. */
export async function createBrokerTable(db: Knex): Promise<void> {
  await db.schema
    .createTable("brokers", (table) => {
      table.bigInteger("id").notNullable().primary();
      // Its host and home, by which its next start knows this row.
      table.text("place").notNullable();
      // What it can run, as JSON.
      table.text("offer").notNullable();
    })
    .alterTable("operations", (table) => {
      // The one that began the last attempt.
      table.bigInteger("broker");
    });
}
