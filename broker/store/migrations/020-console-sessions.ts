import type { Knex } from "knex";

export async function addConsoleSessions(db: Knex): Promise<void> {
  await db.schema.createTable("console_sessions", (table) => {
    table.text("id").notNullable().primary();
    // The SHA-256 of its secrets, in hex.
    table.text("hash").notNullable().unique();
    // Empty for the HTTP listener of any broker. Otherwise it names one home's loopback listener.
    table.text("listener").notNullable();
    // Null for a session from a link.
    table.text("token_id");
    table.bigInteger("created_at").notNullable();
    table.bigInteger("expires_at").notNullable();
  });
}
