import type { Knex } from "knex";
import type { Dialect } from "../dialect.js";
import { reindex } from "../terms/reindex.js";

/** Gives each search document its thread, its time and today's terms. Its vector stays as it is. */
export async function addRanking(db: Knex, dialect: Dialect): Promise<void> {
  await db.schema
    .alterTable("search_documents", (table) => {
      table.text("thread");
      // Sorts the documents of a thread.
      table.text("thread_order");
      table.bigInteger("occurred_at");
      // Rises with each vector that is stored in a space, so that a broker can read those that are new to it.
      table.bigInteger("vector_order");
    })
    .alterTable("vector_spaces", (table) => {
      table.bigInteger("last_order").notNullable().defaultTo(0);
    });
  await fillColumns(db);
  await db.schema.alterTable("search_documents", (table) => {
    const index = (name: string, columns: string[], notNull: string): unknown =>
      table.index(["stack", "corpus", ...columns], name, { predicate: db.whereNotNull(notNull) });
    index("search_documents_by_thread", ["thread", "thread_order"], "thread");
    index("search_documents_by_thread_source", ["thread", "source", "thread_order"], "thread");
    index("search_documents_by_vector", ["vector_space", "vector_order"], "vector_order");
  });
  await reindex(db, dialect);
}

/** A chunk's id is its document's UUID, a colon and its position. */
async function fillColumns(db: Knex): Promise<void> {
  const documentId = "substr(item_id, 1, 36)";
  const createdAt = (table: string, id: string, more = ""): string =>
    `(select created_at from ${table} as item where item.stack = search_documents.stack and item.id = ${id} ${more})`;
  await db.raw(
    `update search_documents set
       thread = case corpus when 'chunks' then '"' || ${documentId} || '"' end,
       thread_order = case corpus when 'chunks' then substr('000000000' || substr(item_id, 38), length(item_id) - 36) end,
       vector_order = case when vector_space > 0 then id end,
       occurred_at = case kind
         when 'chunk' then ${createdAt("documents", documentId)}
         when 'node' then ${createdAt("graph_nodes", "item_id")}
         when 'relationship' then ${createdAt("relationship_parts", "item_id", "and item.source = search_documents.source")}
         else ${createdAt("memories", "item_id")} end`,
  );
  await db.raw("update vector_spaces set last_order = (select coalesce(max(id), 0) from search_documents)");
}
