import type { Knex } from "knex";
import { messageOf } from "#sdk/errors";
import { selectHits } from "../document-filter.js";
import { chunks, toColumn } from "../rows.js";
import type { Collection, IndexedTerms, TextDocument, TextHit, TextIndex, TextQuery } from "../text-index.js";
import { hitColumns, MANY_TERMS } from "../text-index.js";
import { type Ceiling, type Pruning, rankWithPruning } from "./max-score.js";

/** Each collection has an FTS5 table of terms, whose rowids are those of `search_documents`. */
export const fts5Index: TextIndex = { put, remove, drop, search };

const CREATE_TABLE =
  "create virtual table if not exists :table: using fts5(terms, content='', contentless_delete=1, tokenize='ascii')";

/** A table each keeps one stack's size and word counts out of another's speed and scores. */
export function tableOf({ stack, corpus }: Collection): string {
  // In hex, no stack's name can collide with the suffixes of FTS5's own tables.
  return `terms_${corpus}_${Buffer.from(stack).toString("hex")}`;
}

async function put(db: Knex, collection: Collection, documents: readonly TextDocument[]): Promise<void> {
  const names = { ...collection, table: tableOf(collection) };
  const facts = documents.map((it) => [
    it.itemId,
    it.source,
    it.kind,
    toColumn(it.context),
    it.shared,
    toColumn(it.thread?.name),
    it.occurredAtMs,
    it.thread?.order,
    it.lineage,
  ]);
  await db.raw(
    `insert into search_documents (stack, corpus, item_id, source, kind, context, shared, thread, occurred_at, thread_order, lineage)
     select :stack, :corpus, value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4,
       value ->> 5, value ->> 6, value ->> 7, value ->> 8
     from jsonb_each(:rows) where true
     on conflict (stack, corpus, item_id, source) do update
     set kind = excluded.kind, context = excluded.context, thread = excluded.thread, thread_order = excluded.thread_order,
       occurred_at = excluded.occurred_at, revision = revision + 1, vector_space = 0`,
    { ...names, rows: JSON.stringify(facts) },
  );
  const insertTerms = (): Knex.Raw =>
    db.raw(
      `insert or replace into :table: (rowid, terms)
     select document.id, value ->> 2
     from jsonb_each(:rows) cross join search_documents as document
     where stack = :stack and corpus = :corpus and item_id = value ->> 0 and source = value ->> 1`,
      { ...names, rows: JSON.stringify(documents.map((it) => [it.itemId, it.source, it.terms])) },
    );
  // Only a collection's first write lacks the table, and asking first would cost every write a statement.
  await insertTerms().catch(async (error: unknown) => {
    if (!messageOf(error).includes(`no such table: ${names.table}`)) throw error;
    await db.raw(CREATE_TABLE, names);
    await insertTerms();
  });
}

/** Indexes documents whose `search_documents` are there already. */
export async function putTerms(
  db: Knex,
  collection: Collection,
  documents: readonly IndexedTerms[],
): Promise<void> {
  const table = tableOf(collection);
  await db.raw(CREATE_TABLE, { table });
  await db(table).insert(documents.map(({ id, terms }) => ({ rowid: id, terms })));
}

export async function refillCollection(
  db: Knex,
  collection: Collection,
  batches: AsyncIterable<readonly IndexedTerms[]>,
): Promise<void> {
  await db.schema.dropTableIfExists(tableOf(collection));
  for await (const batch of batches) await putTerms(db, collection, batch);
}

async function remove(
  db: Knex,
  collection: Collection,
  itemIds: readonly string[],
  source?: string,
): Promise<void> {
  const table = tableOf(collection);
  if (itemIds.length === 0 || !(await db.schema.hasTable(table))) return;
  const documents = db("search_documents")
    .where({ ...collection })
    .whereIn("item_id", itemIds);
  if (source !== undefined) documents.where({ source });
  await db(table).whereIn("rowid", documents.clone().select("id")).delete();
  await documents.delete();
}

async function drop(db: Knex, stack: string): Promise<void> {
  const tables: string[] = await db("sqlite_schema")
    .whereRaw("name glob ? and sql like 'create virtual table%'", [tableOf({ stack, corpus: "*" })])
    .pluck("name");
  for (const table of tables) await db.schema.dropTable(table);
}

async function search(db: Knex, collection: Collection, query: TextQuery): Promise<TextHit[]> {
  const table = tableOf(collection);
  if (query.terms.length === 0 || !(await db.schema.hasTable(table))) return [];
  if (query.terms.length === 1) return rank(db, table, query);
  if (query.terms.length > MANY_TERMS) return rankInGroups(db, table, query);
  const ceilings = await ceilingsOf(db, table, query);
  if (ceilings.length === 0) return [];
  return rankWithPruning(ceilings, query.limit, (terms, pruning) =>
    rank(db, table, { ...query, terms }, pruning),
  );
}

/**
 * FTS5 looks at every term of the query for each word that matches, and pruning, which ranks several times,
 * saves little when most documents match. A score is a sum over terms, so small groups are scored and added.
 */
function rankInGroups(db: Knex, table: string, query: TextQuery): Promise<TextHit[]> {
  const groups = JSON.stringify([...chunks(query.terms, MANY_TERMS)].map(anyOf));
  const parts = db.raw(
    "select :table:.rowid as id, -bm25(:table:) as part from json_each(:groups) cross join :table: where :table: match value",
    { table, groups },
  );
  const scores = "(select id, sum(part) as relevance from parts group by id) as scores";
  return selectHits(db, query)
    .withMaterialized("parts", parts)
    .select(...hitColumns("document"), "relevance")
    .from(db.raw(`${scores} cross join search_documents as document on document.id = scores.id`))
    .orderByRaw("relevance * weight desc, item_id desc")
    .limit(query.limit);
}

/** Leaves out the terms that no document has. */
async function ceilingsOf(db: Knex, table: string, query: TextQuery): Promise<Ceiling[]> {
  // BM25 levels off as a term repeats, and a column's weight multiplies the repeats.
  const rows: { term: string; relevance: number | null }[] = await db.raw(
    `select key as term, (select -bm25(:table:, 1e15) from :table: where :table: match value limit 1) as relevance
     from json_each(:phrases)`,
    { table, phrases: JSON.stringify(Object.fromEntries(query.terms.map((term) => [term, anyOf([term])]))) },
  );
  const weight = maxWeight(query);
  return rows.flatMap(({ term, relevance }) => (relevance ? [{ term, ceiling: relevance * weight }] : []));
}

function maxWeight({ sourceWeights }: TextQuery): number {
  return [...sourceWeights.values()].reduce((a, b) => Math.max(a, b), 1);
}

function anyOf(terms: readonly string[]): string {
  return terms.map((term) => `"${term.replaceAll('"', '""')}"`).join(" OR ");
}

async function rank(db: Knex, table: string, query: TextQuery, pruning?: Pruning): Promise<TextHit[]> {
  const hits = selectHits(db, query)
    .select(...hitColumns("document"), db.raw("-bm25(??) as relevance", [table]))
    // CROSS JOIN fixes the order: the terms lead, however selective a filter looks.
    .from(db.raw("?? cross join search_documents as document on document.id = ??.rowid", [table, table]))
    .whereRaw("?? match ?", [table, anyOf(query.terms)])
    .orderByRaw("relevance * weight desc, item_id desc")
    .limit(query.limit);
  if (pruning && pruning.required.length < query.terms.length) {
    // The plus keeps this a filter. FTS5 would otherwise start the query anew for each rowid.
    hits.whereRaw("+:table:.rowid in (select rowid from :table: where :table: match :required)", {
      table,
      required: anyOf(pruning.required),
    });
  }
  // This needs nothing of the document's row, which is the slowest part to fetch.
  if (pruning) hits.whereRaw("-bm25(??) >= ?", [table, pruning.floor / maxWeight(query)]);
  return hits;
}
