import type { Knex } from "knex";
import { DEFAULT_SCORE, isSuperseded } from "../../../store/lineage/conditions.js";
import type { Requester } from "../../../store/readers.js";
import type { Store } from "../../../store/store.js";
import { indexOrder, joinTopRows } from "../../../store/top-rows.js";
import { isHiddenByLineage, MEMORY_KEY, memoriesById, type View } from "../memory-table.js";
import { type Copy, type Recalled, recall } from "../recall.js";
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
  readonly #read: Recalled[] = [];
  /** The ids of the memories that have been read, and of their copies. */
  readonly #taken = new Set<string>();
  /** The digests with so many copies that the query had better pass over them. */
  readonly #repeated: string[] = [];
  #last: Key | undefined;
  #ended = false;

  constructor(store: Store, view: View | undefined, kind: LoadedKind, requester: Requester) {
    this.#requester = requester;
    this.#store = store;
    this.#view = view;
    this.#kind = kind;
  }

  async at(index: number): Promise<Recalled | undefined> {
    const view = this.#view;
    while (view && !this.#ended && index >= this.#read.length) {
      await this.#store.read((db) => this.#readPage(db, view), this.#requester);
    }
    return this.#read[index];
  }

  async #readPage(db: Knex, view: View): Promise<void> {
    const keys: Key[] = await nextKeys(db, view, this.#kind, this.#last, this.#repeated);
    const ids = keys.map(({ id }) => id).filter((id) => !this.#taken.has(id));
    const found = await (this.#kind === "relationship" ? relationshipsById : memoriesById)(db, view, ids);
    found.sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
    for (const recalled of await underBestSources(db, view, await recall(db, view, found))) {
      if (this.#taken.has(recalled.id)) continue;
      const { copies, sharedDigest } = recalled;
      this.#read.push(recalled);
      for (const { id } of copies) this.#taken.add(id);
      if (sharedDigest && copies.length > PAGE_SIZE) this.#repeated.push(sharedDigest);
    }
    this.#last = keys.at(-1);
    this.#ended = keys.length < PAGE_SIZE;
  }
}

/** Puts in each memory's place its best trusted copy, so that no source can take over another's by repeating it. */
async function underBestSources(db: Knex, view: View, found: readonly Recalled[]): Promise<Recalled[]> {
  const scoreOf = ({ source }: Copy): number => view.trust.scores.get(source) ?? DEFAULT_SCORE;
  const bestIds = found.map(
    ({ copies }) => copies.reduce((best, it) => (scoreOf(it) >= scoreOf(best) ? it : best)).id,
  );
  const byId = new Map(found.map((it) => [it.id, it]));
  const missing = [...new Set(bestIds)].filter((id) => !byId.has(id));
  for (const it of await recall(db, view, await memoriesById(db, view, missing))) byId.set(it.id, it);
  return bestIds.flatMap((id) => byId.get(id) ?? []);
}

/**
 * A skip scan: it goes through an index from one source to the next, and merges the best rows of the trusted
 * ones. One ordered scan would have to step over all that a distrusted source wrote.
 */
export function nextKeys(
  db: Knex,
  view: View,
  kind: LoadedKind,
  after?: Key,
  exceptDigests: readonly string[] = [],
): Knex.QueryBuilder {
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
  best.whereRaw("not ?", [isHiddenByLineage(db, table, view)]);
  if (table === "memories")
    best.whereNotIn("digest", exceptDigests).whereRaw("not ?", [isSuperseded(db, MEMORY_KEY, view.trust)]);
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
