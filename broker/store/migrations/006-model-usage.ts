import type { Knex } from "knex";

export async function createModelUsageTable(db: Knex): Promise<void> {
  await db.schema.createTable("model_usage", (table) => {
    table.text("principal").notNullable();
    table.text("model").notNullable();
    table.bigInteger("requests").notNullable();
    table.bigInteger("prompt_tokens").notNullable();
    table.bigInteger("completion_tokens").notNullable();
    table.bigInteger("total_tokens").notNullable();
    table.primary(["principal", "model"]);
  });
}
