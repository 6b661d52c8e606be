import type { Knex } from "knex";

/** Times are epoch milliseconds. `name`, `key` and `thinking_mode` hold JSON: see `toColumn`. */
export async function createOperationTables(db: Knex): Promise<void> {
  await db.schema
    .createTable("operations", (table) => {
      table.text("id").notNullable().primary();
      table.text("kind").notNullable();
      table.text("name").notNullable();
      table.text("state").notNullable();
      table.text("owner").notNullable();
      table.text("stack").references("stacks.id").onDelete("CASCADE");
      table.text("parent_id").references("operations.id").onDelete("CASCADE");
      table.text("key");
      table.integer("priority").notNullable();
      table.integer("attempts").notNullable();
      table.integer("retries_left").notNullable();
      // Whether an attempt that a crash cut short is repeated without using up a retry.
      table.boolean("repeatable").notNullable();
      table.integer("timeout_ms");
      table.text("thinking_mode");
      table.text("traceparent");
      table.text("workflow_state_hash");
      table.integer("input_bytes").notNullable();
      table.bigInteger("created_at").notNullable();
      table.bigInteger("due_at").notNullable();
      table.bigInteger("started_at");
      table.bigInteger("ended_at");
      table.text("progress");
      table.text("failure");
      // The large ones come last, so that reading the others need not pass over them.
      table.text("input").notNullable();
      table.text("output");
      table.unique(["parent_id", "key"]);
      table.index(["parent_id", "id"]);
      table.index(["parent_id", "owner", "id"]);
      table.index(["parent_id", "ended_at"]);
      table.index(["state"]);
      table.index(["stack", "id"]);
    })
    // One copy of a state serves all the parts of a run that are given it.
    .createTable("workflow_states", (table) => {
      table.text("operation_id").notNullable().references("operations.id").onDelete("CASCADE");
      table.text("hash").notNullable();
      table.text("state").notNullable();
      table.primary(["operation_id", "hash"]);
    });
}
