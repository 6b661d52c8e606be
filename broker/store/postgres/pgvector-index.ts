import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { chunks } from "../rows.js";
import type { Collection, TextHit } from "../text-index.js";
import { selectHits } from "../text-index.js";
import type { DocumentVector, VectorIndex, VectorQuery } from "../vector-index.js";

export const NO_PGVECTOR =
  'The database lacks pgvector, so only keyword search works. Install it, and run "create extension vector" there';

/** Exact search with pgvector's distance, so that every filter applies before the limit. */
export const pgvectorIndex: VectorIndex = { check, put, nearest };

async function check(db: Knex): Promise<void> {
  if (await db("pg_extension").where({ extname: "vector" }).first("oid")) return;
  throw brokerError("VECTORS_UNAVAILABLE", NO_PGVECTOR);
}

async function put(db: Knex, vectors: readonly DocumentVector[]): Promise<void> {
  for (const chunk of chunks(vectors)) {
    const rows = chunk.map((it) => ({
      document_id: it.documentId,
      embedding: it.vector ? toArray(it.vector) : null,
    }));
    await db("search_vectors").insert(rows).onConflict("document_id").merge();
  }
}

async function nearest(db: Knex, collection: Collection, query: VectorQuery): Promise<TextHit[]> {
  await check(db);
  const { space, values } = query.vector;
  const hits: TextHit[] = await selectHits(db, query)
    .select(db.raw("1 - (embedding::vector <=> ?::real[]::vector) as relevance", [toArray(values)]))
    .from("search_documents")
    .join("search_vectors", "document_id", "id")
    .where({ ...collection, vector_space: space })
    .whereNotNull("embedding")
    .orderByRaw("relevance desc, item_id desc")
    .limit(query.limit);
  // Filtering in SQL would compute each distance twice.
  return hits.filter(({ relevance }) => relevance > 0);
}

export function toArray(values: readonly number[]): string {
  return `{${values.map(Math.fround).join()}}`;
}
