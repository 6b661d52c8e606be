import { promisify } from "node:util";
import type { Knex } from "knex";
import type { Database } from "sqlite3";
import { messageOf } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { selectHits } from "../document-filter.js";
import { chunks } from "../rows.js";
import type { Collection, TextHit } from "../text-index.js";
import type { DocumentVector, VectorIndex, VectorQuery } from "../vector-index.js";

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

  async nearest(db: Knex, collection: Collection, query: VectorQuery): Promise<TextHit[]> {
    const { space, values } = query.vector;
    const nearest = selectHits(db, query)
      .select(db.raw("1 - vec_distance_cosine(embedding, ?) as relevance", [toBlob(values)]))
      .from(db.raw("search_documents cross join search_vectors on document_id = id"))
      .where({ ...collection })
      // The plus keeps the planner from the index of spaces, which would lead through every stack.
      .whereRaw("+vector_space = ? and typeof(embedding) = 'blob'", [space])
      .orderByRaw("relevance desc, item_id desc")
      .limit(query.limit);
    const hits: TextHit[] = await this.#withExtension(db, (connection) => nearest.connection(connection));
    // Filtering in SQL would compute each distance twice.
    return hits.filter(({ relevance }) => relevance > 0);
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
  // Copied, since a Buffer need not begin at a multiple of four.
  return [...new Float32Array(new Uint8Array(blob).buffer)];
}
