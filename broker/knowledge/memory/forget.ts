import type { Knex } from "knex";
import type { ForgetMemoriesRequest } from "#gen/memory";
import { FieldChecks } from "../../base/field-checks.js";
import type { Principal } from "../../policy/access/principal.js";
import type { Store } from "../../store/store.js";
import type { TextIndex } from "../../store/text-index.js";
import { sliced } from "./memory-table.js";
import { checkSource, notOwn } from "./sources.js";
import { memoryCollection } from "./write.js";

const MAX_IDS = 1000;
const IDS_PER_STEP = 250;
const TABLES = ["memories", "relationship_parts"] as const;

interface Selection {
  readonly stack: string;
  readonly ids: readonly string[];
  /** Undefined means every source. */
  readonly source: string | undefined;
}

export function checkForgetRequest({ ids, source }: ForgetMemoriesRequest): void {
  const checks = new FieldChecks();
  if (ids.length === 0 && source === undefined) checks.fail("ids", "must not be empty without a source");
  if (ids.length > MAX_IDS) checks.fail("ids", `has ${ids.length} items, and the limit is ${MAX_IDS}`);
  checkSource(source, checks);
  checks.finish();
}

/** All or nothing. Gives how many memories it touched. */
export function forgetIds(store: Store, principal: Principal, selection: Selection): Promise<number> {
  const { stack, ids, source } = selection;
  return store.write(async (db) => {
    const rows: { id: string; source: string }[] = [];
    for (const table of TABLES) {
      rows.push(...(await db(table).where({ stack }).whereIn("id", ids).select("id", "source")));
    }
    const found = new Set(rows.filter((row) => (source ?? row.source) === row.source).map(({ id }) => id));
    const foreign = rows.find(({ id }) => !found.has(id));
    if (foreign && principal.kind !== "operator") throw notOwn(principal, foreign.id);
    await erase(db, store.textIndex, { ...selection, ids: [...found] });
    return found.size;
  });
}

/** Goes from the newest to the oldest, and so ends even if the source writes on. */
export async function forgetSource(store: Store, stack: string, source: string): Promise<number> {
  let count = 0;
  for (const table of TABLES) {
    let ids: string[] = [];
    do {
      const slice = { beforeId: ids.at(-1), limit: IDS_PER_STEP };
      ids = await store.write(async (db) => {
        const next: string[] = await sliced(db(table).where({ stack, source }), slice).pluck("id");
        await erase(db, store.textIndex, { stack, ids: next, source });
        return next;
      });
      count += ids.length;
    } while (ids.length === IDS_PER_STEP);
  }
  return count;
}

async function erase(db: Knex, index: TextIndex, { stack, ids, source }: Selection): Promise<void> {
  if (ids.length === 0) return;
  const scope = source === undefined ? { stack } : { stack, source };
  for (const table of TABLES) await db(table).where(scope).whereIn("id", ids).delete();
  await db("memory_changes").where(scope).whereIn("memory_id", ids).delete();
  await index.remove(db, memoryCollection(stack), ids, source);
}
