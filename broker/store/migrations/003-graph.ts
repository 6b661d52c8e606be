import type { Knex } from "knex";

export async function createGraphTables(db: Knex): Promise<void> {
  await db.schema
    .createTable("graph_templates", (table) => {
      itemColumns(table);
      table.text("name").notNullable();
      table.text("type").notNullable();
      table.text("description").notNullable();
      table.text("schema").notNullable();
    })
    .createTable("graph_nodes", elementColumns)
    .createTable("graph_edges", (table) => {
      elementColumns(table);
      for (const end of ["source_node_id", "target_node_id"]) {
        table.text(end).notNullable();
        table.foreign(["stack", end]).references(["stack", "id"]).inTable("graph_nodes").onDelete("CASCADE");
        table.index(["stack", end, "id"]);
      }
    });
}

function itemColumns(table: Knex.CreateTableBuilder): void {
  table.text("stack").notNullable().references("stacks.id").onDelete("CASCADE");
  table.text("id").notNullable();
  table.text("source").notNullable();
  table.bigInteger("created_at").notNullable();
  table.bigInteger("updated_at").notNullable();
  table.primary(["stack", "id"]);
}

function elementColumns(table: Knex.CreateTableBuilder): void {
  itemColumns(table);
  table.text("label").notNullable();
  // Not a foreign key, because a system template has no row.
  table.text("template_id");
  table.text("properties").notNullable();
  table.index(["stack", "label", "id"]);
  table.index(["stack", "template_id", "id"]);
}
