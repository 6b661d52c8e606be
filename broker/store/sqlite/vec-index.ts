import { promisify } from "node:util";
import type { Knex } from "knex";
import type { Database } from "sqlite3";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { selectHits } from "../document-filter.js";
import { chunks } from "../rows.js";
import { type Collection, hitColumns, type TextHit } from "../text-index.js";
import type { DocumentVector, StoredVector, VectorIndex, VectorQuery } from "../vector-index.js";

/**
 * Exact search with sqlite-vec's distance function. Its virtual tables scan every vector too, and a
 * database that has one cannot delete from it without the extension.
 */
export class SqliteVecIndex implements VectorIndex {
  readonly #extended = new WeakSet<Database>();

  check(db: Knex): Promise<void> {
    return this.#withExtension(db, async () => {});
  }

  async put(db: Knex, vectors: readonly DocumentVector[]): Promise<void> {
    for (const chunk of chunks(vectors)) {
      const rows = chunk.map((it) => ({
        document_id: it.documentId,
        embedding: it.vector ? toBlob(it.vector) : null,
      }));
      await db("search_vectors").insert(rows).onConflict("document_id").merge();
    }
  }

  async read(db: Knex, space: number, documentIds: readonly number[]): Promise<StoredVector[]> {
    const rows: { id: number; embedding: Buffer }[] = await embedded(
      db.select("id", "embedding"),
      space,
    ).from(chosen(db, documentIds));
    return rows.map(({ id, embedding }) => ({ documentId: id, values: floatsOf(embedding) }));
  }

  async nearest(db: Knex, collection: Collection, query: VectorQuery): Promise<TextHit[]> {
    const { space, values } = query.vector;
    const nearest = embedded(selectHits(db, query), space)
      .select(...hitColumns(), db.raw("1 - vec_distance_cosine(embedding, ?) as relevance", [toBlob(values)]))
      .orderByRaw("relevance desc, item_id desc")
      .limit(query.limit);
    if (query.among) nearest.from(chosen(db, query.among));
    else nearest.from(db.raw(`search_documents ${WITH_VECTORS}`)).where({ ...collection });
    return this.#withExtension(db, (connection) => nearest.connection(connection));
  }

  async #withExtension<Result>(
    db: Knex,
    work: (connection: Database) => PromiseLike<Result>,
  ): Promise<Result> {
    const connection: Database = await db.client.acquireConnection();
    try {
      if (!this.#extended.has(connection)) await loadExtension(connection);
      this.#extended.add(connection);
      return await work(connection);
    } finally {
      await db.client.releaseConnection(connection);
    }
  }
}

const WITH_VECTORS = "cross join search_vectors on document_id = id";

/** CROSS JOIN fixes the order: the ids lead, and a vector is read only once its document has passed the filter. */
function chosen(db: Knex, documentIds: readonly number[]): Knex.Raw {
  return db.raw(
    `(select value as chosen from json_each(?)) cross join search_documents on id = chosen ${WITH_VECTORS}`,
    [JSON.stringify([...new Set(documentIds)].sort((a, b) => a - b))],
  );
}

function embedded(rows: Knex.QueryBuilder, space: number): Knex.QueryBuilder {
  // The plus keeps the planner from the index of spaces, which would lead through every stack.
  return rows.whereRaw("+vector_space = ? and typeof(embedding) = 'blob'", [space]);
}

async function loadExtension(connection: Database): Promise<void> {
  try {
    const { getLoadablePath } = await import("sqlite-vec");
    await promisify(connection.loadExtension.bind(connection))(getLoadablePath());
  } catch (cause) {
    throw brokerError("VECTORS_UNAVAILABLE", `Cannot load sqlite-vec: ${messageOf(cause)}`, { cause });
  }
}

export function toBlob(values: readonly number[]): Buffer {
  return Buffer.from(Float32Array.from(values).buffer);
}

export function fromBlob(blob: Buffer): number[] {
  return [...floatsOf(blob)];
}

function floatsOf(blob: Buffer): Float32Array {
  // Copied, since a Buffer need not begin at a multiple of four.
  return new Float32Array(new Uint8Array(blob).buffer);
}
