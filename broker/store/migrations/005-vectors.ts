import type { Knex } from "knex";
import type { Dialect } from "../dialect.js";

/** Plain tables, so that only a search by vector needs an extension. */
export async function createVectorTables(db: Knex, dialect: Dialect): Promise<void> {
  await db.schema
    // One for each change of model or dimensions. The last is the one in use.
    .createTable("vector_spaces", (table) => {
      table.increments("id");
      table.text("model").notNullable();
      table.integer("dimensions").notNullable();
    })
    .alterTable("search_documents", (table) => {
      // Counts changes, so that a vector made of an older text is not stored.
      table.integer("revision").notNullable().defaultTo(0);
      // The space in which this revision was embedded, or 0. Any below the last is work to do.
      table.integer("vector_space").notNullable().defaultTo(0);
      table.index(["vector_space", "id"]);
    })
    .createTable("search_vectors", (table) => {
      table.bigInteger("document_id").primary().references("search_documents.id").onDelete("CASCADE");
      // Null where the model would not take the text.
      table.specificType("embedding", dialect.vectorType);
      table.index(["document_id"], "search_vectors_skipped", { predicate: db.whereNull("embedding") });
    });
}
