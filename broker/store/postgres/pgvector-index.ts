import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { selectHits } from "../document-filter.js";
import { chunks } from "../rows.js";
import { type Collection, hitColumns, type TextHit } from "../text-index.js";
import type { DocumentVector, StoredVector, VectorIndex, VectorQuery } from "../vector-index.js";

export const NO_PGVECTOR =
  'The database lacks pgvector, so only keyword search works. Install it, and run "create extension vector" there';

/** Exact search with pgvector's distance, so that every filter applies before the limit. */
export const pgvectorIndex: VectorIndex = { check, put, read, nearest };

async function check(db: Knex): Promise<void> {
  await schemaOfExtension(db);
}

/** Gives the name quoted for SQL. Hosted servers keep extensions in a schema that need not be on the search path. */
async function schemaOfExtension(db: Knex): Promise<string> {
  const { rows } = await db.raw(
    `select extnamespace::regnamespace::text as schema, quote_ident(current_user) as role,
       has_schema_privilege(extnamespace, 'usage') as "isUsable"
     from pg_extension where extname = 'vector'`,
  );
  if (rows.length === 0) throw brokerError("VECTORS_UNAVAILABLE", NO_PGVECTOR);
  const [{ schema, role, isUsable }] = rows;
  // knex would take a bare question mark for a parameter.
  if (isUsable) return schema.replaceAll("?", "\\?");
  throw brokerError(
    "VECTORS_UNAVAILABLE",
    `The role may not use the schema that holds pgvector, so only keyword search works. Run "grant usage on schema ${schema} to ${role}"`,
  );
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

async function read(db: Knex, space: number, documentIds: readonly number[]): Promise<StoredVector[]> {
  const schema = await schemaOfExtension(db);
  // As text, the numbers would take many times as long to write and to parse.
  const binary = db.raw(`${schema}.vector_send(embedding::${schema}.vector) as bytes`);
  const rows: { id: number; bytes: Buffer }[] = await among(
    embedded(db.select("id", binary), space),
    documentIds,
  );
  return rows.map(({ id, bytes }) => ({
    documentId: id,
    // The numbers follow a header of four bytes, and are big-endian.
    values: new Float32Array(new Uint8Array(bytes.subarray(4).swap32()).buffer),
  }));
}

async function nearest(db: Knex, collection: Collection, query: VectorQuery): Promise<TextHit[]> {
  const schema = await schemaOfExtension(db);
  const distance = `embedding::${schema}.vector operator(${schema}.<=>) ?::real[]::${schema}.vector`;
  const { space, values } = query.vector;
  const hits = embedded(selectHits(db, query), space)
    .select(...hitColumns(), db.raw(`1 - (${distance}) as relevance`, [toArray(values)]))
    .orderByRaw("relevance desc, item_id desc")
    .limit(query.limit);
  return query.among ? among(hits, query.among) : hits.where({ ...collection });
}

function embedded(rows: Knex.QueryBuilder, space: number): Knex.QueryBuilder {
  return rows
    .from("search_documents")
    .join("search_vectors", "document_id", "id")
    .where({ vector_space: space })
    .whereNotNull("embedding");
}

function among(rows: Knex.QueryBuilder, documentIds: readonly number[]): Knex.QueryBuilder {
  return rows.whereRaw("id = any(?::bigint[])", [`{${documentIds.join()}}`]);
}

export function toArray(values: readonly number[]): string {
  return `{${values.map(Math.fround).join()}}`;
}
