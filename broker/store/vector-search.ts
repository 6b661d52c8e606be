import type { Knex } from "knex";
import { within } from "../base/waiting.js";
import { nearestIds, type Segment, toSegment } from "./bit-vectors.js";
import type { Work } from "./engine.js";
import type { Requester } from "./readers.js";
import { chunks } from "./rows.js";
import type { Collection, TextHit } from "./text-index.js";
import type { StoredVector, VectorIndex, VectorQuery } from "./vector-index.js";

type Read = <Result>(work: Work<Result>, requester?: Requester) => Promise<Result>;

/** The bit vectors of one collection in one space, in the order in which they were stored. */
interface BitIndex {
  readonly collection: Collection;
  readonly space: number;
  readonly segments: Segment[];
  /** The `vector_order` at which the last segment ends. */
  lastOrder: number;
  loading?: Promise<void> | undefined;
}

const SEGMENT_SIZE = 1024;
const VECTORS_PER_READ = 256;
/** This many are compared exactly for each hit that is asked for. */
const CANDIDATES_PER_HIT = 3;
const MAX_CANDIDATES = 32_768;
const MAX_WIDENING = 16;
/** A search waits this long for the bit vectors, and then reads every vector instead. */
const LOAD_WAIT_MS = 2000;
const SWEEP_EVERY_MS = 60_000;

/**
 * Finds the nearest vectors without reading them all. Bit vectors in memory choose candidates, and the database
 * filters those and compares them exactly. So it alone decides what exists and what may be seen, and it holds
 * no index that would need an extension, slow a write, or have to be copied.
 */
export class VectorSearch {
  readonly #vectors: VectorIndex;
  readonly #read: Read;
  readonly #indexes = new Map<string, BitIndex>();
  #sweptAtMs = performance.now();

  constructor(vectors: VectorIndex, read: Read) {
    this.#vectors = vectors;
    this.#read = read;
  }

  /** Nearest first, with the cosine similarity as relevance. Filters apply before the limit. */
  async nearest(collection: Collection, query: VectorQuery, requester?: Requester): Promise<TextHit[]> {
    const index = this.#indexOf(collection, query.vector.space);
    await within(LOAD_WAIT_MS, this.#load(index));
    const compare = (among?: readonly number[]): Promise<TextHit[]> =>
      this.#read((db) => this.#vectors.nearest(db, collection, { ...query, among }), requester);
    const { lastOrder } = index;
    const segments = [...index.segments];
    // Past this share, choosing candidates saves too little.
    const maxCount = Math.min((segments.length * SEGMENT_SIZE) / 4, MAX_CANDIDATES);
    let count = query.limit * CANDIDATES_PER_HIT;
    if (count > maxCount) return compare();

    const newer: number[] = await this.#read(
      (db) =>
        storedAfter(db, index, lastOrder)
          .limit(2 * SEGMENT_SIZE)
          .pluck("id"),
      requester,
    );
    if (newer.length === 2 * SEGMENT_SIZE) return compare();
    while (count <= maxCount) {
      requester?.signal?.throwIfAborted();
      const hits = await compare(await nearestIds(segments, query.vector.values, count));
      if (hits.length === query.limit) return nearestOf([...hits, ...(await compare(newer))], query.limit);
      // The share that passed the filter tells how many it takes to fill the page twice.
      count = Math.ceil(count * Math.min((2 * query.limit) / hits.length, MAX_WIDENING));
    }
    return compare();
  }

  /** Takes in the vectors that were just stored, so that no search has to wait for that. */
  prepare(collection: Collection, space: number): void {
    // The next search tries again, and reports the failure.
    this.#load(this.#indexOf(collection, space)).catch(() => {});
  }

  #indexOf(collection: Collection, space: number): BitIndex {
    if (performance.now() - this.#sweptAtMs > SWEEP_EVERY_MS) {
      this.#sweptAtMs = performance.now();
      // A failure only leaves the memory in use until the next sweep.
      this.sweep().catch(() => {});
    }
    const key = `${space} ${collection.corpus} ${collection.stack}`;
    const index = this.#indexes.get(key) ?? { collection, space, segments: [], lastOrder: 0 };
    this.#indexes.set(key, index);
    return index;
  }

  /** Drops each index of which half or more has been deleted or embedded again, and returns how many remain. */
  async sweep(): Promise<number> {
    for (const [key, index] of [...this.#indexes]) {
      const size = index.segments.length * SEGMENT_SIZE;
      const rest = (db: Knex): Knex.QueryBuilder => storedAfter(db, index, 0).offset(size / 2);
      if (!(await this.#read((db) => rest(db).first("id")))) this.#indexes.delete(key);
    }
    return this.#indexes.size;
  }

  #load(index: BitIndex): Promise<void> {
    index.loading ??= this.#addSegments(index).finally(() => {
      index.loading = undefined;
    });
    return index.loading;
  }

  /** Writes take turns across brokers, so no vector can turn up later with a lower order. */
  async #addSegments(index: BitIndex): Promise<void> {
    const next = (db: Knex): Knex.QueryBuilder => storedAfter(db, index, index.lastOrder);
    while (
      await this.#read((db) =>
        next(db)
          .offset(SEGMENT_SIZE - 1)
          .first("id"),
      )
    ) {
      const rows: { id: number; vector_order: number }[] = await this.#read((db) =>
        next(db).limit(SEGMENT_SIZE).select("id", "vector_order"),
      );
      const vectors: StoredVector[] = [];
      for (const ids of chunks(
        rows.map(({ id }) => id),
        VECTORS_PER_READ,
      )) {
        vectors.push(...(await this.#read((db) => this.#vectors.read(db, index.space, ids))));
      }
      index.segments.push(await toSegment(vectors));
      index.lastOrder = rows.at(-1)?.vector_order ?? index.lastOrder;
    }
  }
}

function storedAfter(db: Knex, { collection, space }: BitIndex, order: number): Knex.QueryBuilder {
  return db("search_documents")
    .where({ ...collection, vector_space: space })
    .where("vector_order", ">", order)
    .orderBy("vector_order");
}

/** A document that was embedded again can be both a candidate and among the newer ones. */
function nearestOf(hits: readonly TextHit[], limit: number): TextHit[] {
  return [...new Map(hits.map((hit) => [hit.documentId, hit])).values()]
    .sort((a, b) => b.relevance - a.relevance || (a.itemId < b.itemId ? 1 : -1))
    .slice(0, limit);
}
