import type { Knex } from "knex";

export async function createWorkflowTables(db: Knex): Promise<void> {
  await db.schema
    .createTable("workflows", (table) => {
      table.text("name").notNullable().primary();
      // As a JSON string: see `toColumn`.
      table.text("yaml").notNullable();
      table.bigInteger("added_at").notNullable();
    })
    .createTable("workflow_steps", (table) => {
      table.text("run_id").notNullable().references("operations.id").onDelete("CASCADE");
      table.integer("position").notNullable();
      // A WorkflowStep in protobuf's JSON form.
      table.text("step").notNullable();
      // What its dependents see, once it has ended and lets them run.
      table.text("output");
      table.primary(["run_id", "position"]);
    });
}
