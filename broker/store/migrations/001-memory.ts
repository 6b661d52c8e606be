import type { Knex } from "knex";
import type { Dialect } from "../dialect.js";

/** Times are epoch milliseconds. Columns of users' text hold JSON: see `toColumn`. */
export async function createMemoryTables(db: Knex, dialect: Dialect): Promise<void> {
  await createStacks(db);
  await createMemories(db);
  await createRelationships(db);
  await createMemoryCounts(db, dialect);
  await createAssessments(db, dialect);
  await createSearchDocuments(db);
  await dialect.createTextIndex(db);
}

function stackColumn(table: Knex.CreateTableBuilder): Knex.ReferencingColumnBuilder {
  return table.text("stack").references("stacks.id").onDelete("CASCADE");
}

async function createStacks(db: Knex): Promise<void> {
  await db.schema
    .createTable("settings", (table) => {
      table.text("name").notNullable().primary();
      table.text("value").notNullable();
    })
    .createTable("stacks", (table) => {
      table.text("id").notNullable().primary();
      // Set from when the stack is gone for its users until its last row is.
      table.boolean("deleting").notNullable().defaultTo(false);
      table.bigInteger("created_at").notNullable();
    });
  await db("stacks").insert({ id: "default", created_at: Date.now() });
  await db("settings").insert({ name: "active_stack", value: "default" });
}

async function createMemories(db: Knex): Promise<void> {
  await db.schema
    // Every kind but relationships.
    .createTable("memories", (table) => {
      stackColumn(table).notNullable();
      table.text("id").notNullable();
      table.text("kind").notNullable();
      table.text("source").notNullable();
      table.bigInteger("created_at").notNullable();
      // These three repeat what the record says, for filtering and ordering.
      table.text("context");
      table.text("status");
      table.double("importance");
      table.text("record").notNullable();
      table.primary(["stack", "id"]);
      table.index(["stack", "kind", "id"]);
      table.index(["stack", "source", "id"]);
      table.index(["stack", "status", "id"], undefined, { predicate: db.whereNotNull("status") });
      // Each source's memories in the order of working memory.
      table.index(["stack", "kind", "status", "source", "importance", "id"]);
    })
    // Each write to a memory that can change, as it was given.
    .createTable("memory_changes", (table) => {
      stackColumn(table).notNullable();
      table.text("memory_id").notNullable();
      table.integer("revision").notNullable();
      table.text("source").notNullable();
      table.bigInteger("created_at").notNullable();
      table.text("record").notNullable();
      table.primary(["stack", "memory_id", "revision"]);
      // By this an import finds the changes that are there already.
      table.index(["stack", "memory_id", "created_at"]);
      table.index(["stack", "source", "memory_id"]);
    });
}

/** The sum of one source's changes to one relationship, so that no read replays a history. */
async function createRelationships(db: Knex): Promise<void> {
  await db.schema.createTable("relationship_parts", (table) => {
    stackColumn(table).notNullable();
    table.text("id").notNullable();
    table.text("source").notNullable();
    table.text("entity").notNullable();
    table.integer("interactions").notNullable();
    table.integer("first_revision").notNullable();
    table.bigInteger("created_at").notNullable();
    table.bigInteger("updated_at").notNullable();
    table.text("fields").notNullable();
    table.primary(["stack", "id", "source"]);
    table.unique(["stack", "entity", "source"]);
    table.index(["stack", "source", "id"]);
  });
}

/** Triggers keep the counts, so that nothing that adds or deletes a memory can leave them behind. */
async function createMemoryCounts(db: Knex, dialect: Dialect): Promise<void> {
  await db.schema.createTable("memory_counts", (table) => {
    stackColumn(table).notNullable();
    table.text("kind").notNullable();
    table.bigInteger("count").notNullable();
    table.primary(["stack", "kind"]);
  });
  const add = (kind: string): string =>
    `insert into memory_counts (stack, kind, count) values (new.stack, ${kind}, 1)
     on conflict (stack, kind) do update set count = memory_counts.count + 1`;
  const subtract = (kind: string): string =>
    `update memory_counts set count = count - 1 where stack = old.stack and kind = ${kind}`;
  const noPart = (row: string, more = ""): string =>
    `not exists (select 1 from relationship_parts where stack = ${row}.stack and id = ${row}.id ${more})`;
  const addAll = (rows: string): string =>
    `insert into memory_counts (stack, kind, count) select stack, kind, count(*) from ${rows} group by stack, kind
     on conflict (stack, kind) do update set count = memory_counts.count + excluded.count`;
  const subtractAll = (rows: string): string =>
    `update memory_counts set count = memory_counts.count - gone.count
     from (select stack, kind, count(*) from ${rows} group by stack, kind) as gone
     where memory_counts.stack = gone.stack and memory_counts.kind = gone.kind`;
  const relationshipsWithParts = (count: string): string =>
    `(select stack, 'relationship' as kind from changed group by stack, id having ${count} =
      (select count(*) from relationship_parts where stack = changed.stack and id = changed.id)) as relationships`;
  const triggers = [
    {
      name: "memory_added",
      event: "after insert on memories",
      statement: add("new.kind"),
      atOnce: addAll("changed"),
    },
    {
      name: "memory_deleted",
      event: "after delete on memories",
      statement: subtract("old.kind"),
      atOnce: subtractAll("changed"),
    },
    {
      name: "relationship_added",
      event: "before insert on relationship_parts",
      when: noPart("new"),
      statement: add("'relationship'"),
      atOnce: addAll(relationshipsWithParts("count(*)")),
    },
    {
      name: "relationship_deleted",
      event: "before delete on relationship_parts",
      when: noPart("old", "and source <> old.source"),
      statement: subtract("'relationship'"),
      atOnce: subtractAll(relationshipsWithParts("0")),
    },
  ];
  for (const trigger of triggers) await dialect.createTrigger(db, trigger);
}

/** The whole history. The last row of an entity and domain is the one that holds. */
async function createAssessments(db: Knex, dialect: Dialect): Promise<void> {
  await db.schema.createTable("assessments", (table) => {
    // Unlike an id, this keeps its order when the clock is set back.
    table.bigIncrements("sequence");
    // Null for trust in a principal, which holds across stacks.
    stackColumn(table);
    table.text("id").notNullable();
    table.text("entity").notNullable();
    table.text("domain").notNullable();
    table.double("score").notNullable();
    table.text("evidence");
    table.text("source").notNullable();
    table.bigInteger("created_at").notNullable();
    table.unique(["stack", "id"]);
    if (dialect.indexesTwoLabels) table.index(["stack", "entity", "domain", "sequence"]);
    table.index(["stack", "entity", "sequence"]);
  });
}

/** What a search filters by. An index of terms or vectors refers to these rows by id. */
async function createSearchDocuments(db: Knex): Promise<void> {
  await db.schema.createTable("search_documents", (table) => {
    table.bigIncrements("id");
    stackColumn(table).notNullable();
    table.text("corpus").notNullable();
    table.text("item_id").notNullable();
    table.text("source").notNullable();
    table.text("kind").notNullable();
    table.text("context");
    table.boolean("shared").notNullable();
    table.unique(["stack", "corpus", "item_id", "source"]);
  });
}
