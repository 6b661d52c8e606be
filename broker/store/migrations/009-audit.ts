import type { Knex } from "knex";

export async function createAuditTable(db: Knex): Promise<void> {
  await db.schema.createTable("audit_records", (table) => {
    // Ordered by time.
    table.text("id").notNullable().primary();
    // "admin", "trust" or "refusal".
    table.text("kind").notNullable();
    table.text("principal").notNullable();
    table.text("action").notNullable();
    // A JSON object of texts.
    table.text("details").notNullable();
    table.text("outcome").notNullable();
    table.bigInteger("count").notNullable();
    table.bigInteger("first_at").notNullable();
    table.bigInteger("last_at").notNullable().index();
    table.index(["kind", "id"]);
  });
}
