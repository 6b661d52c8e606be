import type { Knex } from "knex";
import type { Dialect } from "../dialect.js";

export async function addHistoryBounds(db: Knex, dialect: Dialect): Promise<void> {
  // The pieces of the large values of an operation's descendants and steps, each piece once.
  await db.schema.createTable("operation_pieces", (table) => {
    table.text("operation_id").notNullable().references("operations.id").onDelete("CASCADE");
    table.text("hash").notNullable();
    table.binary("bytes").notNullable();
    table.primary(["operation_id", "hash"]);
  });
  const histories = {
    memory_changes: ["memory_id"],
    assessments: dialect.indexesTwoLabels ? ["entity", "domain"] : ["entity"],
  };
  for (const [name, subject] of Object.entries(histories)) {
    await db.schema.alterTable(name, (table) => {
      // What the row counts for against its history's limit. A row without it is never dropped.
      table.integer("bytes");
      // The time of the newest row that was dropped from this row's history.
      table.bigInteger("dropped_until");
      table.index(["stack", ...subject, "source", "bytes"], `${name}_sizes`, {
        predicate: db.whereNotNull("bytes"),
      });
    });
  }
}
