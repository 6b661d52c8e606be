import type { Knex } from "knex";
import type { DocumentFilter } from "./document-filter.js";
import type { Collection, TextHit } from "./text-index.js";

export interface DocumentVector {
  /** The id of its row in `search_documents`. The vector is deleted with that row. */
  readonly documentId: number;
  /** Undefined records that the document has none. */
  readonly vector: readonly number[] | undefined;
}

export interface StoredVector {
  readonly documentId: number;
  readonly values: Float32Array;
}

/** A vector with its embedding space. Only vectors of one space can be compared. */
export interface PlacedVector {
  readonly space: number;
  readonly values: readonly number[];
  /** What is less similar to it than this is unrelated. */
  readonly floor?: number;
}

export interface VectorQuery extends DocumentFilter {
  readonly vector: PlacedVector;
  readonly limit: number;
  /** The ids of some of the collection's documents. With these, no other is looked at. */
  readonly among?: readonly number[] | undefined;
}

export interface VectorIndex {
  /** Fails with the cause if this database cannot search by vector. */
  check(db: Knex): Promise<void>;
  /** Replaces the documents' vectors. */
  put(db: Knex, vectors: readonly DocumentVector[]): Promise<void>;
  /** Leaves out the documents that have no vector in this space. */
  read(db: Knex, space: number, documentIds: readonly number[]): Promise<StoredVector[]>;
  /**
   * Compares exactly. Nearest first, whatever their weight, with the cosine similarity as relevance. Filters
   * apply before the limit.
   */
  nearest(db: Knex, collection: Collection, query: VectorQuery): Promise<TextHit[]>;
}
