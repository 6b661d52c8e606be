import type { Knex } from "knex";

export async function createDocumentTables(db: Knex): Promise<void> {
  const ofDocument = (table: Knex.CreateTableBuilder): void => {
    table.text("stack").notNullable();
    table.text("document_id").notNullable();
    table.integer("position").notNullable();
    table.primary(["stack", "document_id", "position"]);
    table
      .foreign(["stack", "document_id"])
      .references(["stack", "id"])
      .inTable("documents")
      .onDelete("CASCADE");
  };
  await db.schema
    .createTable("documents", (table) => {
      table.text("stack").notNullable().references("stacks.id").onDelete("CASCADE");
      table.text("id").notNullable();
      table.text("name").notNullable();
      table.text("format").notNullable();
      table.text("state").notNullable();
      table.text("source").notNullable();
      table.bigInteger("size_bytes").notNullable().defaultTo(0);
      table.integer("chunk_count").notNullable().defaultTo(0);
      // SHA-256, from the end of the upload until the document is discarded.
      table.text("digest");
      table.text("operation_id");
      // Why the import failed, for whoever asks to wait for it afterwards.
      table.text("failure");
      table.bigInteger("created_at").notNullable();
      table.bigInteger("updated_at").notNullable();
      table.primary(["stack", "id"]);
      table.unique(["stack", "digest", "source"]);
      table.index(["state"]);
    })
    // The file as it was sent.
    .createTable("document_parts", (table) => {
      ofDocument(table);
      table.binary("bytes").notNullable();
    })
    .createTable("document_chunks", (table) => {
      ofDocument(table);
      table.integer("page");
      table.integer("line");
      table.text("text").notNullable();
    });
}
