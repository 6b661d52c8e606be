import type { Knex } from "knex";

export async function addOperationCallers(db: Knex): Promise<void> {
  await db.schema.alterTable("operations", (table) => {
    // JSON: who sent the request, on whose behalf, and the stacks that it was limited to.
    table.text("caller");
  });
  // Unfinished work needs its depth, so that no child waits for memory that its parent holds.
  const unfinished = (): Knex.QueryBuilder => db("operations").whereNull("ended_at");
  let level = unfinished().whereNull("parent_id");
  for (let depth = 1; ; depth++) {
    const caller = JSON.stringify({ depth });
    if ((await level.update({ caller })) === 0) return;
    level = unfinished().whereIn("parent_id", unfinished().where({ caller }).select("id"));
  }
}
