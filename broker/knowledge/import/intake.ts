import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import type { ImportDocumentRequest } from "#gen/import";
import { FieldChecks } from "../../base/field-checks.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import { type DocumentRow, updateWhile, VISIBLE } from "./document-table.js";
import { discarded, tooLarge, unreadable } from "./errors.js";
import { formatOf } from "./formats.js";

/** The row for an upload that begins with this message, if all that can be told from it is in order. */
export function newDocument(
  { name, format, sizeBytes = 0n }: ImportDocumentRequest,
  { stack, source, maxBytes }: { stack: string; source: string; maxBytes: number },
): DocumentRow {
  const checks = new FieldChecks();
  checks.required("name", name);
  checks.label("name", name);
  checks.finish();
  if (sizeBytes > maxBytes) throw tooLarge(name, maxBytes);
  const now = Date.now();
  return {
    ...{ stack, source, id: timeOrderedId(), name: toColumn(name) as string, format: formatOf(name, format) },
    ...{ state: "uploading", size_bytes: 0, chunk_count: 0, digest: null, operation_id: null, failure: null },
    ...{ created_at: now, updated_at: now },
  };
}

export async function* contentOf(
  first: ImportDocumentRequest,
  next: () => Promise<ImportDocumentRequest | undefined>,
): AsyncGenerator<Uint8Array> {
  for (let request: ImportDocumentRequest | undefined = first; request; ) {
    yield request.content;
    const { more }: ImportDocumentRequest = request;
    request = await next();
    if (more && !request) throw unreadable(first.name, "the upload was cut short");
  }
}

/**
 * The document that stands for a finished upload: an earlier one with the same content, or else the
 * upload itself, which is then "importing". A copy that reads leave out does not count.
 */
export async function claimContent(
  db: Knex,
  upload: DocumentRow,
  hiddenSources: readonly string[],
): Promise<DocumentRow> {
  const { stack, digest, size_bytes } = upload;
  // Brokers that share a database take turns here.
  await db("stacks").where({ id: stack }).forNoKeyUpdate().first("id");
  const earlier: DocumentRow | undefined = await db("documents")
    .where({ stack, digest })
    .whereIn("state", VISIBLE)
    .whereNotIn("source", hiddenSources)
    .orderBy("id")
    .first();
  if (earlier) return earlier;
  const changes = { state: "importing", digest, size_bytes } as const;
  if (!(await updateWhile(db, upload, "uploading", changes))) throw discarded(fromColumn(upload.name));
  return { ...upload, ...changes };
}
