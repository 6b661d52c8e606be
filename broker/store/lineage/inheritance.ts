// How a memory gets its lineage from those that it is derived from.
import type { Knex } from "knex";
import { chunks, groupBy } from "../rows.js";
import {
  combine,
  dependencies,
  type Lineage,
  lineageColumn,
  lineageId,
  MEMORY_TABLES,
  type MemoryTable,
  parseLineage,
  setLineages,
} from "./lineage.js";

/** What one source wrote in one memory. Only a relationship has several authors. */
export interface Authorship {
  readonly table: MemoryTable;
  readonly id: string;
  readonly source: string;
  readonly createdAtMs: number;
  /** The id of what its writer had read. */
  readonly readSet: string | null;
  lineage: Lineage;
}

/** By the id of the memory. */
export type Authorships = ReadonlyMap<string, readonly Authorship[]>;

export interface AuthorshipRow {
  id: string;
  source: string;
  created_at: number | string;
  read_set?: string | null;
  lineage_text?: string | null;
}

/** Pages are small, because each row may hold a record of 1 MiB. */
const ROWS_PER_PAGE = 64;

/** A writer may give any text as an id, even one that a database would refuse. */
export function isMemoryId(text: string): boolean {
  return /^[\da-f-]{36}$/.test(text);
}

export function toAuthorship(table: MemoryTable, row: AuthorshipRow): Authorship {
  const { id, source, created_at, read_set = null, lineage_text } = row;
  const lineage = parseLineage(lineage_text);
  return { table, id, source, createdAtMs: Number(created_at), readSet: read_set, lineage };
}

/** Leaves out the ids that name no memory. */
export async function readAuthorships(db: Knex, stack: string, ids: readonly string[]): Promise<Authorships> {
  const found: Authorship[] = [];
  for (let wanted of chunks([...new Set(ids)].filter(isMemoryId))) {
    for (const table of MEMORY_TABLES) {
      if (wanted.length === 0) break;
      const rows: AuthorshipRow[] = await db(table)
        .where({ stack })
        .whereIn("id", wanted)
        .select("id", "source", "created_at", "read_set", lineageColumn(db, table));
      found.push(...rows.map((row) => toAuthorship(table, row)));
      const known = new Set(rows.map(({ id }) => id));
      wanted = wanted.filter((id) => !known.has(id));
    }
  }
  return groupBy(found, ({ id }) => id);
}

export function isHiddenBy(
  distrusted: readonly string[],
  { source, lineage }: Pick<Authorship, "source" | "lineage">,
): boolean {
  return distrusted.includes(source) || lineage.hides.some((it) => distrusted.includes(it));
}

interface Child {
  readonly derivedFrom: readonly string[];
  readonly createdAtMs: number;
}

/**
 * What a memory inherits from each parent. A relationship counts as its reader could have seen it. It is hidden
 * only when all of its contributions are, so a source that has a part in just some of them marks the child.
 */
export function inherited(
  { derivedFrom, createdAtMs }: Child,
  parents: Authorships,
  distrusted: readonly string[],
): Partial<Lineage>[] {
  return derivedFrom.map((id) => {
    const all = parents.get(id) ?? [];
    const visible = all.filter((it) => it.createdAtMs <= createdAtMs && !isHiddenBy(distrusted, it));
    const authors = visible.length > 0 ? visible : all;
    const [first = [], ...others] = authors.map(({ source, lineage }) => [source, ...lineage.hides]);
    return {
      hides: first.filter((source) => others.every((sources) => sources.includes(source))),
      marks: authors.flatMap(({ source, lineage }) => [source, ...dependencies(lineage)]),
    };
  });
}

/**
 * Gives every memory of the stack what it has yet to inherit, for those that came without it or before their
 * parents. A lineage only grows here, so a cycle ends it too. In the usual order of ids one pass does it all.
 */
export async function inheritAll(db: Knex, stack: string, distrusted: readonly string[]): Promise<void> {
  for (let pass = 0, hasChanged = true; hasChanged; pass++) {
    hasChanged = false;
    for (const table of MEMORY_TABLES) {
      for await (const { rows, parents } of derivedPages(db, stack, table, pass % 2 ? "desc" : "asc")) {
        const changed = rows.filter((row) => {
          const lineage = combine(row.source, [row.lineage, ...inherited(row, parents, distrusted)]);
          if (lineageId(lineage) === lineageId(row.lineage)) return false;
          row.lineage = lineage;
          // Its children may be on this page.
          for (const it of parents.get(row.id) ?? []) if (it.source === row.source) it.lineage = lineage;
          return true;
        });
        await setLineages(db, stack, table, changed);
        hasChanged ||= changed.length > 0;
      }
    }
  }
}

/** Whether `inheritAll` could rebuild every lineage of the stack from the records alone. */
export async function followsFromRecords(db: Knex, stack: string): Promise<boolean> {
  for (const table of MEMORY_TABLES) {
    for await (const { rows, parents } of derivedPages(db, stack, table, "asc")) {
      const rebuilt = (row: Authorship & Child): Lineage => combine(row.source, inherited(row, parents, []));
      if (rows.some((row) => lineageId(rebuilt(row)) !== lineageId(row.lineage))) return false;
    }
    const underived = db(table).where({ stack }).whereNotNull("lineage");
    if (await underived.whereRaw("?? not like ?", [jsonColumnOf(table), DERIVED]).first("id")) return false;
  }
  return true;
}

const DERIVED = '%"derivedFrom":%';

function jsonColumnOf(table: MemoryTable): string {
  return table === "memories" ? "record" : "fields";
}

async function* derivedPages(
  db: Knex,
  stack: string,
  table: MemoryTable,
  order: "asc" | "desc",
): AsyncGenerator<{ rows: (Authorship & Child)[]; parents: Authorships }> {
  const json = jsonColumnOf(table);
  const key = table === "memories" ? ["id"] : ["id", "source"];
  const writtenAt = table === "memories" ? "created_at" : "updated_at";
  const after = `(${key}) ${order === "asc" ? ">" : "<"} (${key.map(() => "?")})`;
  for (let last: AuthorshipRow | undefined; ; ) {
    const query = db(table).where({ stack }).whereRaw("?? like ?", [json, DERIVED]);
    if (last) query.whereRaw(after, [last.id, last.source].slice(0, key.length));
    const found: (AuthorshipRow & { json: string })[] = await query
      .select("id", "source", { json, created_at: writtenAt }, lineageColumn(db, table))
      .orderBy(key.map((column) => ({ column, order })))
      .limit(ROWS_PER_PAGE);
    last = found.at(-1);
    if (!last) return;
    const rows = found.map((row) => {
      const { derivedFrom = [] } = JSON.parse(row.json);
      // A relationship keeps each field after the revision that set it.
      const ids: string[] = table === "memories" ? derivedFrom : (derivedFrom[1] ?? []);
      return { ...toAuthorship(table, row), derivedFrom: ids };
    });
    const ids = rows.flatMap(({ derivedFrom }) => derivedFrom);
    yield { rows, parents: await readAuthorships(db, stack, ids) };
  }
}
