import type { Knex } from "knex";
import type { Memory } from "#gen/memory";
import type { Requester } from "../../../store/readers.js";
import type { Store } from "../../../store/store.js";
import { indexOrder, joinTopRows } from "../../../store/top-rows.js";
import { memoriesById, type View } from "../memory-table.js";
import { relationshipsById } from "../relationships.js";
import type { LoadedKind } from "./sections.js";

/** Pages are small, because each memory may be 1 MiB. */
const PAGE_SIZE = 32;

/** The sort key of a memory within its kind. */
interface Key {
  readonly id: string;
  readonly importance?: number;
}

/** One kind's memories, most useful first. Each is read once, and only when it is wanted. */
export class Candidates {
  readonly #store: Store;
  readonly #view: View | undefined;
  readonly #kind: LoadedKind;
  readonly #requester: Requester;
  readonly #read: Memory[] = [];
  #last: Key | undefined;
  #ended = false;

  constructor(store: Store, view: View | undefined, kind: LoadedKind, requester: Requester) {
    this.#requester = requester;
    this.#store = store;
    this.#view = view;
    this.#kind = kind;
  }

  async at(index: number): Promise<Memory | undefined> {
    const view = this.#view;
    while (view && !this.#ended && index >= this.#read.length) {
      await this.#store.read((db) => this.#readPage(db, view), this.#requester);
    }
    return this.#read[index];
  }

  async #readPage(db: Knex, view: View): Promise<void> {
    const keys: Key[] = await nextKeys(db, view, this.#kind, this.#last);
    const ids = keys.map(({ id }) => id);
    const found = await (this.#kind === "relationship" ? relationshipsById : memoriesById)(db, view, ids);
    this.#read.push(...found.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id)));
    this.#last = keys.at(-1);
    this.#ended = keys.length < PAGE_SIZE;
  }
}

/**
 * A skip scan: it goes through an index from one source to the next, and merges the best rows of the trusted
 * ones. One ordered scan would have to step over all that a distrusted source wrote.
 */
export function nextKeys(db: Knex, view: View, kind: LoadedKind, after?: Key): Knex.QueryBuilder {
  const { stack, hiddenSources } = view;
  const table = kind === "relationship" ? "relationship_parts" : "memories";
  const ranked = kind === "value" || kind === "belief" || kind === "goal";
  const columns = ranked ? ["importance", "id"] : ["id"];
  const descending = (column: string) => ({ column, order: "desc" });
  const noStatus = kind === "relationship" || kind === "goal" ? [] : ["status"];
  const noImportance = kind === "relationship" || ranked ? [] : ["importance"];
  const filter =
    kind === "relationship" ? { stack } : { stack, kind, status: kind === "goal" ? "active" : null };
  const rows = (): Knex.QueryBuilder => db(table).where(filter);

  const firstSource = (): Knex.QueryBuilder =>
    rows()
      .select("source")
      .orderBy(indexOrder(db, noStatus, ["source"]))
      .limit(1);
  const nextSource = firstSource().where("source", ">", db.ref("sources.name"));
  const sources = db.raw("select ? union all select ? from sources where name is not null", [
    firstSource(),
    nextSource,
  ]);

  const best = rows()
    .select("id")
    .where("source", db.ref("sources.name"))
    .orderBy(indexOrder(db, [...noStatus, ...noImportance], columns).map(descending))
    .limit(PAGE_SIZE);
  for (const column of noImportance) best.whereNull(column);
  if (after && ranked) best.whereRaw("(importance, id) < (?, ?)", [after.importance ?? 0, after.id]);
  else if (after) best.where("id", "<", after.id);

  const chosen = joinTopRows(db, "sources", { table, stack, ids: best })
    .withRecursive("sources", ["name"], sources)
    .whereNotIn("sources.name", hiddenSources);
  // With a column that no index has, SQLite looks each id up. Without, it scans the index that has them all.
  if (ranked) chosen.select("created_at");
  return chosen.distinct(columns).orderBy(columns.map(descending)).limit(PAGE_SIZE);
}
