import type { Knex } from "knex";

export async function createTokenTable(db: Knex): Promise<void> {
  await db.schema
    .createTable("tokens", (table) => {
      table.text("id").notNullable().primary();
      table.text("name").notNullable();
      // The SHA-256 of its value, in hex.
      table.text("hash").notNullable().unique();
      // JSON lists. No stacks means every stack.
      table.text("permissions").notNullable();
      table.text("stacks").notNullable();
      table.bigInteger("created_at").notNullable();
      table.bigInteger("expires_at");
    })
    .alterTable("operations", (table) => {
      // No reference: it has to outlast the token, or the operation would pass for one queued without.
      table.text("token_id");
    });
}
