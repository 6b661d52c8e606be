import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Stack, StackSchema } from "#gen/stacks";
import { MEMORY_KINDS } from "../../base/names.js";
import { droppedUntil, EVENTS_REACHED, lastSequence } from "../../store/events.js";
import { groupBy } from "../../store/rows.js";
import { COMMON, stackScope } from "../../store/scopes.js";
import { readSetting, writeSetting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";

const ACTIVE_SETTING = { name: "active_stack" };
const ROWS_PER_STEP = 1000;
const EVENTS_PER_STEP = 10_000;

/** The tables that grow large, each with the columns that tell a stack's rows apart. */
const LARGE_TABLES: Readonly<Record<string, readonly string[]>> = {
  memories: ["id"],
  memory_changes: ["memory_id", "revision"],
  relationship_parts: ["id", "source"],
  corrections: ["old_id", "new_id"],
  read_sets: ["id"],
  assessments: ["id"],
  operations: ["id"],
  graph_edges: ["id"],
  graph_nodes: ["id"],
  graph_templates: ["id"],
  document_paths: ["root_key", "path_key", "document_id"],
  document_chunks: ["document_id", "position"],
  document_parts: ["document_id", "position"],
  search_documents: ["corpus", "item_id", "source"],
};

/** Gives the stacks in the order of their ids, without their counts. */
export async function readStacks(db: Knex): Promise<Stack[]> {
  const rows: { id: string; created_at: number | string; active: string | null }[] = await db("stacks")
    .select("id", "created_at", db("settings").where(ACTIVE_SETTING).select("value").as("active"))
    .where({ deleting: false })
    .orderBy("id");
  return rows.map(({ id, created_at, active }) =>
    create(StackSchema, { id, active: id === active, createdAt: timestampFromMs(Number(created_at)) }),
  );
}

export async function describeStacks(db: Knex): Promise<Stack[]> {
  const rows: { stack: string; kind: string; count: number | string }[] = await db("memory_counts");
  const counts = groupBy(rows, ({ stack }) => stack);
  const countOf = (stack: string, kind: string): number =>
    Number(counts.get(stack)?.find((row) => row.kind === kind)?.count ?? 0);
  return (await readStacks(db)).map((stack) => ({
    ...stack,
    memoryCounts: Object.fromEntries(MEMORY_KINDS.map((kind) => [kind, countOf(stack.id, kind)])),
  }));
}

export async function setActiveStack(db: Knex, id: string | undefined): Promise<void> {
  await db("settings").where(ACTIVE_SETTING).delete();
  if (id !== undefined) await db("settings").insert({ ...ACTIVE_SETTING, value: id });
}

export function deletingStacks(db: Knex): Promise<string[]> {
  return db("stacks").where({ deleting: true }).pluck("id");
}

/** Deletes all of a stack that is marked as `deleting`, in transactions short enough for others to wait for. */
export async function purgeStack(store: Store, stack: string): Promise<void> {
  // Of two deletions at once, the slower must not touch a new stack of the same name.
  const step = (work: (db: Knex) => Promise<number>): Promise<number> =>
    store.write(async (db) => ((await deletingStacks(db)).includes(stack) ? work(db) : 0), {
      scopes: [stackScope(stack), COMMON],
    });
  for (const [table, key] of Object.entries(LARGE_TABLES)) {
    const columns = ["stack", ...key];
    const deleteSome = (db: Knex): Promise<number> =>
      db(table).whereIn(columns, db(table).where({ stack }).select(columns).limit(ROWS_PER_STEP)).delete();
    while ((await step(deleteSome)) === ROWS_PER_STEP);
  }
  // Events have no index by stack, so they go by ranges of the log.
  let swept = await store.read(droppedUntil);
  const eventsLeft = (db: Knex): Knex.QueryBuilder =>
    db("events").where({ stack }).where("sequence", ">", swept);
  for (const end = await store.read(lastSequence); swept + EVENTS_PER_STEP < end; swept += EVENTS_PER_STEP)
    await step((db) =>
      eventsLeft(db)
        .where("sequence", "<=", swept + EVENTS_PER_STEP)
        .delete(),
    );
  // Whatever a write in flight has added meanwhile goes with the stack's own row.
  await step(async (db) => {
    await writeSetting(
      db,
      EVENTS_REACHED,
      Math.max(await lastSequence(db), Number((await readSetting(db, EVENTS_REACHED)) ?? 0)),
    );
    await eventsLeft(db).delete();
    await store.textIndex.drop(db, stack);
    return db("stacks").where({ id: stack }).delete();
  });
}
