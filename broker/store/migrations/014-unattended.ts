import type { Knex } from "knex";

/** Events, triggers and kept secrets. Times are epoch milliseconds. */
export async function addUnattendedWork(db: Knex): Promise<void> {
  await db.schema
    // Every write adds to this, so it has no index but its key, and no foreign key.
    .createTable("events", (table) => {
      table.bigIncrements("sequence");
      table.text("type").notNullable();
      table.text("source").notNullable();
      table.text("stack");
      table.bigInteger("created_at").notNullable();
      table.integer("bytes").notNullable();
      // JSON: what led to it, and whose distrust hides it besides its source's.
      table.text("context");
      table.text("data").notNullable();
    })
    .alterTable("workflows", (table) => {
      // JSON: which plugin had each step's tool, and since when each trigger is armed.
      table.text("bindings");
    })
    .createTable("triggers", (table) => {
      table.text("workflow").notNullable().references("workflows.name").onDelete("CASCADE");
      table.text("key").notNullable();
      // A schedule's times up to this one are dealt with.
      table.bigInteger("scheduled_until");
      // The run that the next must not overlap, which one that is fired by hand is not.
      table.text("scheduled_run_id");
      table.bigInteger("last_at");
      table.text("last_run_id");
      // As a JSON string: see `toColumn`.
      table.text("problem");
      table.bigInteger("problem_at");
      table.primary(["workflow", "key"]);
    })
    .createTable("trigger_firings", (table) => {
      // Made of the trigger and the event or delivery, which is what keeps either from a second run.
      table.text("id").notNullable().primary();
      table.text("run_id").notNullable();
      table.text("root").notNullable();
      table.bigInteger("event");
      table.bigInteger("expires_at").notNullable();
      table.index(["root"]);
      table.index(["expires_at"]);
    })
    .createTable("secrets", (table) => {
      table.text("owner").notNullable();
      // As a JSON string.
      table.text("name").notNullable();
      table.text("key_id").notNullable();
      // Base64 of the nonce, the ciphertext and the tag.
      table.text("sealed").notNullable();
      table.primary(["owner", "name"]);
    })
    .alterTable("operations", (table) => {
      // Whose queue it counts against, if not its owner's.
      table.text("charged_to");
      // JSON: where in its input a workflow's secrets go.
      table.text("secrets");
    });
}
