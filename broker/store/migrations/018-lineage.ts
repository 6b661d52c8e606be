import type { Knex } from "knex";
import { digestOf } from "../lineage/digest.js";
import { inheritAll } from "../lineage/inheritance.js";
import { firstThatFit, type Sized } from "../rows.js";

/** Corrections, and what each memory depends on. */
export async function addLineage(db: Knex): Promise<void> {
  await addColumns(db);
  await createTables(db);
  for (const stack of await db("stacks").pluck<string[]>("id")) {
    await fillDigests(db, stack);
    await inheritAll(db, stack, []);
  }
  await db.raw("create index memories_digest on memories (stack, digest, id)");
}

async function addColumns(db: Knex): Promise<void> {
  await db.schema
    .alterTable("memories", (table) => {
      table.text("thread");
      // Null means when it was written.
      table.bigInteger("occurred_at");
      // Identical memories have the same.
      table.text("digest");
    })
    .raw("create index memories_thread on memories (stack, thread, id) where thread is not null")
    .alterTable("search_documents", (table) => {
      table.bigInteger("lineage");
      // Its stack, once a correction has named it. A search looks for the corrections of these rows alone.
      table.text("corrected_in");
    })
    .alterTable("workflow_steps", (table) => {
      // JSON: what went into the step, and what it read.
      table.text("reads");
    });
  for (const name of ["memories", "relationship_parts"]) {
    await db.schema
      .alterTable(name, (table) => {
        table.bigInteger("lineage");
        table.text("read_set");
      })
      .raw(`create index ${name}_lineage on ${name} (stack, lineage) where lineage is not null`)
      .raw(`create index ${name}_read_set on ${name} (stack, read_set) where read_set is not null`);
  }
}

async function createTables(db: Knex): Promise<void> {
  const stackColumn = (table: Knex.CreateTableBuilder): unknown =>
    table.text("stack").notNullable().references("stacks.id").onDelete("CASCADE");
  await db.schema
    .createTable("lineage_sources", (table) => {
      table.bigInteger("lineage_id").notNullable();
      table.text("member").notNullable();
      table.text("effect").notNullable();
      stackColumn(table);
      table.primary(["lineage_id", "member", "effect", "stack"]);
    })
    // What a writer had read, as JSON. The memories of one request share a row.
    .createTable("read_sets", (table) => {
      stackColumn(table);
      table.text("id").notNullable();
      table.text("reads").notNullable();
      table.primary(["stack", "id"]);
    })
    // A row goes with the new memory. It outlives the old one, so that no source can forget its record.
    .createTable("corrections", (table) => {
      stackColumn(table);
      table.text("old_id").notNullable();
      table.text("new_id").notNullable();
      // Null until the old memory is known.
      table.text("old_source");
      table.text("settlement").notNullable();
      table.primary(["stack", "old_id", "new_id"]);
      table.index(["stack", "new_id"]);
    })
    // From whom each principal has lately read, for other brokers and the next start.
    .createTable("recent_reads", (table) => {
      table.text("principal").notNullable();
      table.text("source").notNullable();
      table.bigInteger("read_at").notNullable();
      table.primary(["principal", "source"]);
    });
}

async function fillDigests(db: Knex, stack: string): Promise<void> {
  for (let lastId = ""; ; ) {
    const next = (): Knex.QueryBuilder =>
      db("memories").where({ stack }).where("id", ">", lastId).orderBy("id");
    const sizes: Sized[] = await next().select("id", db.raw("octet_length(record) as bytes")).limit(500);
    if (sizes.length === 0) return;
    const rows: { id: string; record: string }[] = await next()
      .select("id", "record")
      .limit(firstThatFit(sizes).length);
    const endId = rows.at(-1)?.id ?? "";
    await db.raw(
      `update memories set digest = case id ${"when ? then ? ".repeat(rows.length)} end
       where stack = ? and id > ? and id <= ?`,
      [...rows.flatMap(({ id, record }) => [id, digestOf(record)]), stack, lastId, endId],
    );
    lastId = endId;
  }
}
