import { setImmediate } from "node:timers/promises";
import type { Knex } from "knex";
import { selectHits } from "../document-filter.js";
import { chunks, insertRows, toColumn } from "../rows.js";
import type { Collection, IndexedTerms, TextDocument, TextHit, TextIndex, TextQuery } from "../text-index.js";
import { hitColumns, MANY_TERMS } from "../text-index.js";

/** A GIN index finds the matches, and BM25 ranks them as SQLite's FTS5 does. */
export const tsvectorIndex: TextIndex = { put, remove, drop, search };

/** With the longest of terms, this many still fit a tsvector. */
const TERMS_PER_PART = 900;
/** The most positions that a tsvector keeps of one term. BM25 has levelled off long before. */
const MAX_REPEATS = 255;
/** How much of the terms is prepared before other work gets a turn. */
const LENGTH_PER_TURN = 64 * 1024;
const KEY = ["stack", "corpus", "item_id", "source"];

/** The collection's number keeps one stack's words out of another's speed and scores. */
function lexeme(collectionId: number, term: string): string {
  return `${collectionId} ${term}`;
}

function quoted(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}

async function put(db: Knex, collection: Collection, documents: readonly TextDocument[]): Promise<void> {
  const collectionId = (await totalsOf(db, collection))?.id ?? (await addCollection(db, collection));
  const keyOf = (itemId: string, source: string): string => `${source} ${itemId}`;
  const latest = new Map(documents.map((document) => [keyOf(document.itemId, document.source), document]));
  for (const chunk of chunks([...latest.values()])) {
    const facts = chunk.map(
      ({ itemId, source, kind, context, shared, thread, occurredAtMs, lineage = null }) => ({
        ...{ ...collection, item_id: itemId },
        ...{ source, kind, context: toColumn(context), shared, lineage },
        ...{
          thread: toColumn(thread?.name),
          thread_order: thread?.order ?? null,
          occurred_at: occurredAtMs ?? null,
        },
      }),
    );
    const rows: { id: number; item_id: string; source: string; revision: number }[] = await db(
      "search_documents",
    )
      .insert(facts)
      .onConflict(KEY)
      .merge({
        kind: db.ref("excluded.kind"),
        context: db.ref("excluded.context"),
        thread: db.ref("excluded.thread"),
        thread_order: db.ref("excluded.thread_order"),
        occurred_at: db.ref("excluded.occurred_at"),
        revision: db.raw("search_documents.revision + 1"),
        vector_space: 0,
      })
      .returning(["id", "item_id", "source", "revision"]);
    const replaced = rows.filter(({ revision }) => revision > 0).map(({ id }) => id);
    if (replaced.length > 0) await removeTerms(db, collection, replaced);
    const parts: Part[] = [];
    let sinceLastTurn = 0;
    for (const { id, item_id, source } of rows) {
      const terms = latest.get(keyOf(item_id, source))?.terms ?? "";
      parts.push(...partsOf(collectionId, id, terms));
      sinceLastTurn += terms.length;
      if (sinceLastTurn >= LENGTH_PER_TURN) sinceLastTurn = await setImmediate(0);
    }
    await insertRows(db, "search_terms", parts);
    await count(db, collection, parts, 1);
  }
}

/** Indexes a new collection whose `search_documents` are there already. */
export async function fillCollection(
  db: Knex,
  collection: Collection,
  batches: AsyncIterable<readonly IndexedTerms[]>,
): Promise<void> {
  const collectionId = await addCollection(db, collection);
  for await (const batch of batches) {
    const parts = batch.flatMap(({ id, terms }) => partsOf(collectionId, id, terms));
    await insertRows(db, "search_terms", parts);
    await count(db, collection, parts, 1);
  }
}

export async function refillCollection(
  db: Knex,
  collection: Collection,
  batches: AsyncIterable<readonly IndexedTerms[]>,
): Promise<void> {
  const rowsOf = (table: string): Knex.QueryBuilder => db(table).where({ ...collection });
  await db("search_terms").whereIn("document_id", rowsOf("search_documents").select("id")).delete();
  await rowsOf("search_collections").delete();
  await fillCollection(db, collection, batches);
}

interface Part {
  readonly document_id: number;
  readonly part: number;
  readonly length: number;
  readonly terms?: string;
}

/** A term has a position for each time that it occurs. */
function partsOf(collectionId: number, documentId: number, text: string): Part[] {
  const terms = text.split(" ").filter(Boolean);
  const repeats = new Map<string, number>();
  for (const term of terms) repeats.set(term, Math.min((repeats.get(term) ?? 0) + 1, MAX_REPEATS));
  const entries = [...repeats].map(
    ([term, length]) => `${quoted(lexeme(collectionId, term))}:${Array.from({ length }, (_, at) => at + 1)}`,
  );
  const parts = entries.length === 0 ? [[]] : [...chunks(entries, TERMS_PER_PART)];
  return parts.map((ofPart, part) => ({
    document_id: documentId,
    part,
    length: terms.length,
    terms: ofPart.join(" "),
  }));
}

async function remove(
  db: Knex,
  collection: Collection,
  itemIds: readonly string[],
  source?: string,
): Promise<void> {
  if (itemIds.length === 0) return;
  const documents = db("search_documents")
    .where({ ...collection })
    .whereIn("item_id", itemIds);
  if (source !== undefined) documents.where({ source });
  await removeTerms(db, collection, documents.clone().select("id"));
  await documents.delete();
}

async function removeTerms(
  db: Knex,
  collection: Collection,
  ids: number[] | Knex.QueryBuilder,
): Promise<void> {
  const removed: Part[] = await db("search_terms")
    .whereIn("document_id", ids as number[])
    .delete()
    .returning(["document_id", "part", "length"]);
  await count(db, collection, removed, -1);
}

async function count(db: Knex, collection: Collection, parts: readonly Part[], sign: 1 | -1): Promise<void> {
  const firsts = parts.filter(({ part }) => part === 0);
  const length = firsts.reduce((sum, first) => sum + first.length, 0);
  await db("search_collections")
    .where({ ...collection })
    .increment({ documents: sign * firsts.length, length: sign * length });
}

/** The terms themselves go with their documents, and a later collection has another number. */
async function drop(db: Knex, stack: string): Promise<void> {
  await db("search_collections").where({ stack }).delete();
}

function totalsOf(
  db: Knex,
  collection: Collection,
): Promise<{ id: number; documents: number; length: number } | undefined> {
  return db("search_collections")
    .where({ ...collection })
    .first("id", "documents", "length");
}

async function addCollection(db: Knex, collection: Collection): Promise<number> {
  const [{ id }] = await db("search_collections")
    .insert({ ...collection })
    .returning("id");
  return id;
}

/** The first looks up each term of the query in a document, and the second each term of the document. */
const BY_QUERY = "unnest(ts_filter(setweight(terms, 'A', :lexemes), '{a}')) where";
const BY_DOCUMENT = "unnest(terms) where lexeme = any(:lexemes) and";

const scoresOf = (matching: string): string => `
  with found as materialized (
    select document_id, length, lexeme, cardinality(positions) as repeats
    from search_terms, ${matching} terms @@ cast(:anyOf as tsquery)
  ), rarities as (
    select lexeme, greatest(ln((greatest(:documents, count(*)) - count(*) + 0.5) / (count(*) + 0.5)), 1e-6)::float8 as rarity
    from found group by lexeme
  )
  select document_id,
    sum(rarity * repeats * 2.2 / (repeats + 1.2 * (0.25 + 0.75 * length / cast(:meanLength as float8))) order by lexeme) as relevance
  from found join rarities using (lexeme) group by document_id`;

async function search(db: Knex, collection: Collection, query: TextQuery): Promise<TextHit[]> {
  const totals = await totalsOf(db, collection);
  if (query.terms.length === 0 || !totals?.length) return [];
  const lexemes = query.terms.map((term) => lexeme(totals.id, term));
  const scores = db.raw(`(${scoresOf(lexemes.length > MANY_TERMS ? BY_DOCUMENT : BY_QUERY)}) as scores`, {
    lexemes,
    anyOf: lexemes.map(quoted).join(" | "),
    documents: totals.documents,
    meanLength: totals.length / totals.documents,
  });
  const hits = selectHits(db, query)
    .select(...hitColumns(), "relevance")
    .from(scores)
    .join("search_documents", "id", "document_id");
  return db.from(hits.as("hits")).orderByRaw('relevance * weight desc, "itemId" desc').limit(query.limit);
}
