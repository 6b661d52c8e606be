// A memory's lineage names the other sources that it depends on. It says nothing of the trust in them, so a
// change of trust rewrites no row: each read compares the two.
import { hash } from "node:crypto";
import type { Knex } from "knex";
import { chunks, groupBy, insertQuickly } from "../rows.js";

export const OPERATOR_SOURCE = "operator";

/** The sources, sorted, by what distrust of one does to the memory. */
export interface Lineage {
  /** The memory is derived from their writing. */
  readonly hides: readonly string[];
  /** Its writer had read from them. */
  readonly marks: readonly string[];
  /** The operator has confirmed the memory in spite of them. */
  readonly confirmed: readonly string[];
}

export const EFFECTS = ["hides", "marks", "confirmed"] as const;

/** A row of these is all that one source wrote in one memory. */
export const MEMORY_TABLES = ["memories", "relationship_parts"] as const;
export type MemoryTable = (typeof MEMORY_TABLES)[number];

/** Joins the parts into the lineage of something that `source` wrote. The operator's own is never hidden. */
export function combine(source: string, parts: readonly Partial<Lineage>[]): Lineage {
  const all = (effect: keyof Lineage): Set<string> => {
    const sources = new Set<string>();
    for (const part of parts) for (const each of part[effect] ?? []) sources.add(each);
    sources.delete(source);
    sources.delete(OPERATOR_SOURCE);
    return sources;
  };
  const [derived, read, confirmed] = [all("hides"), all("marks"), all("confirmed")];
  const hides = source === OPERATOR_SOURCE ? new Set<string>() : derived;
  return {
    hides: [...hides].sort(),
    marks: [...new Set([...derived, ...read])].filter((it) => !hides.has(it) && !confirmed.has(it)).sort(),
    confirmed: [...confirmed].filter((it) => !hides.has(it)).sort(),
  };
}

/** The sources whose distrust would hide or mark it. */
export function dependencies({ hides, marks }: Lineage): string[] {
  return [...hides, ...marks];
}

/** The memories of a request mostly have one lineage, and each asks for its id several times. */
const knownIds = new WeakMap<Lineage, number>();

/** Equal lineages share their rows, under 52 bits of their hash. An empty one has none. */
export function lineageId(lineage: Lineage | undefined): number | null {
  if (!lineage || EFFECTS.every((effect) => lineage[effect].length === 0)) return null;
  let id = knownIds.get(lineage);
  if (id === undefined) {
    const text = EFFECTS.map((effect) => lineage[effect].join(" ")).join("|");
    id = Number.parseInt(hash("sha256", text).slice(0, 13), 16);
    knownIds.set(lineage, id);
  }
  return id;
}

export async function saveLineages(db: Knex, stack: string, lineages: readonly Lineage[]): Promise<void> {
  const rows = [...new Map(lineages.map((it) => [lineageId(it), it]))].flatMap(([id, lineage]) =>
    EFFECTS.flatMap((effect) => lineage[effect].map((member) => ({ lineage_id: id, member, effect, stack }))),
  );
  await insertQuickly(db, "lineage_sources", rows, "on conflict do nothing");
}

/** Selects a row's lineage as `lineage_text`, for `parseLineage`. */
export function lineageColumn(db: Knex, table: MemoryTable): Knex.Raw {
  return db.raw(
    `(select string_agg(effect || ' ' || member, ',') from lineage_sources
      where lineage_id = ${table}.lineage and lineage_sources.stack = ${table}.stack) as lineage_text`,
  );
}

export function parseLineage(text: string | null | undefined): Lineage {
  const lineage: Record<keyof Lineage, string[]> = { hides: [], marks: [], confirmed: [] };
  for (const pair of text?.split(",").sort() ?? []) {
    const [effect, member] = pair.split(" ") as [keyof Lineage, string];
    lineage[effect].push(member);
  }
  return lineage;
}

export interface LineageChange {
  readonly id: string;
  readonly source: string;
  readonly lineage: Lineage;
}

/** Changes the lineage of stored rows, in the search index too. */
export async function setLineages(
  db: Knex,
  stack: string,
  table: MemoryTable,
  changes: readonly LineageChange[],
): Promise<void> {
  await saveLineages(
    db,
    stack,
    changes.map(({ lineage }) => lineage),
  );
  for (const group of groupBy(changes, (it) => `${it.source} ${lineageId(it.lineage)}`).values()) {
    const { source, lineage } = group[0] as LineageChange;
    const column = { lineage: lineageId(lineage) };
    for (const ids of chunks(group.map(({ id }) => id))) {
      await db(table).where({ stack, source }).whereIn("id", ids).update(column);
      await memoryDocuments(db, stack).where({ source }).whereIn("item_id", ids).update(column);
    }
  }
}

export function memoryDocuments(db: Knex, stack: string): Knex.QueryBuilder {
  return db("search_documents").where({ stack, corpus: "memories" });
}
