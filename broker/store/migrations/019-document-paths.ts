import type { Knex } from "knex";

/** Where each document's file was found, so that a sync can replace and remove it. */
export async function addDocumentPaths(db: Knex): Promise<void> {
  await db.schema
    .alterTable("documents", (table) => {
      // Whether every import of it named a root. Only such a document goes with its last path.
      table.boolean("held_by_paths").notNullable().defaultTo(false);
    })
    .createTable("document_paths", (table) => {
      table.text("stack").notNullable();
      // The keys are digests, since PostgreSQL cannot index long text. The root's covers the source too.
      table.text("root_key").notNullable();
      table.text("path_key").notNullable();
      table.text("document_id").notNullable();
      table.text("source").notNullable();
      table.text("root").notNullable();
      table.text("path").notNullable();
      // The document is still being imported, and takes the place of the path's others once it is ready.
      table.boolean("replaces").notNullable().defaultTo(false);
      table.primary(["stack", "root_key", "path_key", "document_id"]);
      table.index(["stack", "document_id", "root_key", "path_key"]);
      table
        .foreign(["stack", "document_id"])
        .references(["stack", "id"])
        .inTable("documents")
        .onDelete("CASCADE");
    });
  await db.raw("create index documents_name_index on documents (stack, substr(name, 1, 200))");
}
