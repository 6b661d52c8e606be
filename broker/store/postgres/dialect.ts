import type { Knex } from "knex";
import type { Dialect } from "../dialect.js";
import { groupBy } from "../rows.js";
import { refillCollection } from "./tsvector-index.js";

export const postgresDialect: Dialect = {
  // Not pgvector's own type, so that only a search by vector needs the extension.
  vectorType: "real[]",
  // An entry has at most 2,704 bytes, once compressed.
  indexesTwoLabels: false,
  async createTrigger(db, { name, event, atOnce }) {
    await db.raw(
      `create function ${name}() returns trigger language plpgsql as $$ begin ${atOnce}; return null; end $$;
       create trigger ${name} ${event.replace("before", "after")}
       referencing ${event.includes(" delete ") ? "old" : "new"} table as changed execute function ${name}()`,
    );
  },
  createTextIndex,
  refillTextIndex: refillCollection,
  afterMigrations: orderTextByBytes,
};

async function createTextIndex(db: Knex): Promise<void> {
  await db.schema
    // What BM25 needs to know of a whole collection.
    .createTable("search_collections", (table) => {
      table.increments("id");
      table.text("stack").notNullable().references("stacks.id").onDelete("CASCADE");
      table.text("corpus").notNullable();
      table.bigInteger("documents").notNullable().defaultTo(0);
      table.bigInteger("length").notNullable().defaultTo(0);
      table.unique(["stack", "corpus"]);
    })
    // A tsvector holds at most 1 MB, so a long document has several parts.
    .createTable("search_terms", (table) => {
      table.bigInteger("document_id").notNullable().references("search_documents.id").onDelete("CASCADE");
      table.integer("part").notNullable();
      // Of the whole document, in terms.
      table.integer("length").notNullable();
      table.specificType("terms", "tsvector").notNullable();
      table.primary(["document_id", "part"]);
      table.index(["terms"], undefined, "gin");
    });
}

/** As SQLite does, so that lists come in the same order under any locale. */
async function orderTextByBytes(db: Knex): Promise<void> {
  const columns: { table_name: string; column_name: string }[] = await db("information_schema.columns")
    .where({ table_schema: db.raw("current_schema()"), data_type: "text", collation_name: null })
    // Only tables that this transaction has made or changed, since others may be someone else's.
    .whereIn("table_name", db("pg_class").select("relname").whereRaw("age(xmin) <= 0"));
  for (const [table, ofTable] of groupBy(columns, (column) => column.table_name)) {
    const changes = ofTable.map(() => 'alter column ?? type text collate "C"').join(", ");
    await db.raw(`alter table ?? ${changes}`, [table, ...ofTable.map((column) => column.column_name)]);
  }
}
