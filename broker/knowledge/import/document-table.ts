import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import { type Document, DocumentSchema } from "#gen/import";
import type { Format } from "../../base/document-formats.js";
import { fromColumn } from "../../store/rows.js";
import type { ReadOptions } from "./options.js";

/**
 * A document goes through these states in order, though any may lead to "deleting". Callers see only
 * "importing" and "ready". A failed import leaves a "failed" row for a while, to say why.
 */
export type State = "uploading" | "importing" | "ready" | "deleting" | "failed";

export const VISIBLE: readonly State[] = ["importing", "ready"];

export const MAX_ROOT_BYTES = 4096;

export interface DocumentKey {
  readonly stack: string;
  readonly id: string;
}

export interface DocumentRow extends DocumentKey {
  readonly name: string;
  readonly format: Format;
  readonly state: State;
  readonly source: string;
  readonly size_bytes: number | string;
  readonly chunk_count: number;
  readonly digest: string | null;
  readonly operation_id: string | null;
  readonly failure: string | null;
  readonly options: string | null;
  readonly warnings: string | null;
  /** SQLite gives 0 or 1. */
  readonly held_by_paths: boolean | number;
  readonly created_at: number | string;
  readonly updated_at: number | string;
}

export function documentRow(db: Knex, { stack, id }: DocumentKey): Knex.QueryBuilder {
  return db("documents").where({ stack, id });
}

export function readDocument(db: Knex, key: DocumentKey): Promise<DocumentRow | undefined> {
  return documentRow(db, key).first();
}

/**
 * Updates the document while it is in `state`. Returns false if it has left that state, for example by being
 * deleted.
 */
export async function updateWhile(
  db: Knex,
  key: DocumentKey,
  state: State,
  changes: Partial<DocumentRow> = {},
): Promise<boolean> {
  const changed = await documentRow(db, key)
    .where({ state })
    .update({ ...changes, updated_at: Date.now() });
  return changed > 0;
}

/** A document's rows in the table of file blocks, of chunks or of paths. */
export function rowsOf(
  db: Knex,
  table: "document_parts" | "document_chunks" | "document_paths",
  { stack, id }: DocumentKey,
): Knex.QueryBuilder {
  return db(table).where({ stack, document_id: id });
}

/** Writes a document's options or warnings. The column is null where there are none. */
export function toJsonColumn(value: ReadOptions | readonly string[] = []): string | null {
  return Object.values(value).some((item) => item !== undefined) ? JSON.stringify(value) : null;
}

export function optionsOf({ options }: DocumentRow): ReadOptions {
  return JSON.parse(options ?? "{}");
}

export function warningsOf({ warnings }: DocumentRow): string[] {
  return JSON.parse(warnings ?? "[]");
}

export function toDocument(row: DocumentRow): Document {
  const { id, format, state, source } = row;
  return create(DocumentSchema, {
    ...{ id, format, state, source },
    name: fromColumn(row.name),
    sizeBytes: Number(row.size_bytes),
    chunkCount: row.chunk_count,
    warnings: warningsOf(row),
    createdAt: timestampFromMs(Number(row.created_at)),
  });
}
