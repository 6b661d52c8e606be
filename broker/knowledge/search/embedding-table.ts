import type { Knex } from "knex";
import type { VectorIndex } from "../../store/vector-index.js";

/** Vectors compare only within one space. A later space has a higher id. */
export interface Space {
  readonly id: number;
  readonly model: string;
  readonly dimensions: number;
}

/** A row of `search_documents` that has no vector in the space in use. */
export interface PendingDocument {
  readonly id: number;
  readonly revision: number;
  readonly stack: string;
  readonly corpus: string;
  readonly itemId: string;
  readonly source: string;
}

export interface Embedded extends PendingDocument {
  /** Undefined for a document that is skipped. */
  readonly vector: readonly number[] | undefined;
}

const DOCUMENTS = "search_documents";

/** The space in use. */
export function lastSpace(db: Knex): Promise<Space | undefined> {
  return db("vector_spaces").orderBy("id", "desc").first();
}

/** The space in use, unless it is another model's. */
export async function currentSpace(db: Knex, model: string): Promise<Space | undefined> {
  const last = await lastSpace(db);
  return last?.model === model ? last : undefined;
}

/** New and changed documents come before those of an earlier space. */
export async function nextPending(
  db: Knex,
  space: Space | undefined,
  limit: number,
): Promise<PendingDocument[]> {
  const rows = db(DOCUMENTS).select("id", "revision", "stack", "corpus", "item_id as itemId", "source");
  if (space) rows.where("vector_space", "<", space.id);
  return rows.orderBy(["vector_space", "id"]).limit(limit);
}

/** Leaves out the documents that were changed or deleted while the model worked. */
export async function saveVectors(
  db: Knex,
  index: VectorIndex,
  space: number,
  documents: readonly Embedded[],
): Promise<void> {
  const rowsOf = (some: readonly Embedded[]): Knex.QueryBuilder =>
    db(DOCUMENTS).whereIn(
      "id",
      some.map(({ id }) => id),
    );
  // Their stacks' writes go on meanwhile, and must not change these until the vectors are stored.
  const rows: Pick<PendingDocument, "id" | "revision">[] = await rowsOf(documents)
    .select("id", "revision")
    .forNoKeyUpdate();
  const revisions = new Map(rows.map(({ id, revision }) => [id, revision]));
  const unchanged = documents.filter(({ id, revision }) => revisions.get(id) === revision);
  await index.put(
    db,
    unchanged.map(({ id, vector }) => ({ documentId: id, vector })),
  );
  if (unchanged.length === 0) return;
  const [{ last_order: last }] = await db("vector_spaces")
    .where({ id: space })
    .update({ last_order: db.raw("last_order + ?", [unchanged.length]) }, ["last_order"]);
  const orders = unchanged.flatMap(({ id }, index) => [id, last - unchanged.length + 1 + index]);
  const order = db.raw(`case id ${"when ? then cast(? as bigint) ".repeat(unchanged.length)} end`, orders);
  await rowsOf(unchanged).update({ vector_space: space, vector_order: order });
}

export async function retrySkipped(db: Knex): Promise<void> {
  await skippedDocuments(db).update({ vector_space: 0 });
}

export async function countDocuments(
  db: Knex,
  space: Space | undefined,
): Promise<{ embedded: number; waiting: number; skipped: number }> {
  const inSpace = { vector_space: space?.id ?? -1 };
  // This is one statement, so that the three counts are consistent.
  const [{ total, done, skipped }] = await db.select(
    db(DOCUMENTS).count().as("total"),
    db(DOCUMENTS).where(inSpace).count().as("done"),
    skippedDocuments(db).where(inSpace).count().as("skipped"),
  );
  return { embedded: done - skipped, waiting: total - done, skipped: Number(skipped) };
}

function skippedDocuments(db: Knex): Knex.QueryBuilder {
  return db(DOCUMENTS).whereIn("id", db("search_vectors").whereNull("embedding").select("document_id"));
}
