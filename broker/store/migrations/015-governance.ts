import type { Knex } from "knex";

/** Approvals, pinned tools and the history of calls. A column for a user's text holds a JSON string. */
export async function addGovernance(db: Knex): Promise<void> {
  await db.schema
    // A row goes once its call has heard of the decision.
    .createTable("approvals", (table) => {
      table.text("id").notNullable().primary();
      table.text("state").notNullable();
      table.text("operation_id").unique();
      table.text("stack");
      // Of the input and the tool's definition.
      table.text("digest").notNullable();
      table.bigInteger("expires_at").notNullable();
      table.text("decided_by");
      table.text("denial");
      // JSON: who asks for what, and by which rule.
      table.text("request").notNullable();
      table.text("input").notNullable();
      table.index(["state", "expires_at"]);
    })
    .alterTable("operations", (table) => {
      table.boolean("was_held").notNullable().defaultTo(false);
    })
    .createTable("pinned_tools", (table) => {
      table.text("plugin").notNullable();
      table.text("tool").notNullable();
      table.text("definition").notNullable();
      table.primary(["plugin", "tool"]);
    })
    // A row holds the calls of one moment that are alike. Times are epoch microseconds.
    .createTable("call_blocks", (table) => {
      table.bigIncrements("id");
      table.text("caller").notNullable();
      table.text("tool").notNullable();
      table.text("outcome").notNullable();
      table.text("parent");
      table.text("series").notNullable();
      table.bigInteger("min_number").notNullable();
      table.bigInteger("max_number").notNullable();
      table.bigInteger("last_at").notNullable();
      // 1 for a call that was destructive or approved, which ordinary ones do not push out.
      table.integer("is_kept").notNullable();
      table.integer("bytes").notNullable();
      table.text("calls").notNullable();
      table.index(["last_at"]);
      for (const column of ["caller", "tool", "outcome"]) table.index([column, "last_at"]);
      table.index(["series", "max_number", "min_number"]);
      table.index(["is_kept", "id", "bytes"]);
    })
    .raw("create index call_blocks_parent on call_blocks (parent) where parent is not null");
}
