import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import type { ImportDocumentRequest } from "#gen/import";
import { fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import { type DocumentKey, type DocumentRow, rowsOf, updateWhile, VISIBLE } from "./document-table.js";
import { discarded, tooLarge, unreadable } from "./errors.js";
import { formatOf } from "./formats.js";

const checkUpload = fieldChecker<ImportDocumentRequest>({ name: REQUIRED_LABEL });

/** The row for an upload that begins with this message, if all that can be told from it is in order. */
export function newDocument(
  { name, format, sizeBytes = 0n }: ImportDocumentRequest,
  { stack, source, maxBytes }: { stack: string; source: string; maxBytes: number },
): DocumentRow {
  checkUpload({ name });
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

/** However a file was sent, it is stored and read in the same parts, and so gives the same chunks. */
const PART_BYTES = 64 * 1024;
/** How many are written, read or deleted at a time. */
export const PARTS_PER_STEP = 16;
const STEP_BYTES = PART_BYTES * PARTS_PER_STEP;

type Fingerprint = Pick<DocumentRow, "digest" | "size_bytes">;

/** Stores the file of an "uploading" document as it arrives, so that a slow sender holds up nobody. */
export async function storeFile(
  store: Store,
  document: DocumentKey & Pick<DocumentRow, "name">,
  content: AsyncIterable<Uint8Array>,
  maxBytes: number,
): Promise<Fingerprint> {
  const name = fromColumn(document.name);
  const hash = createHash("sha256");
  const held = Buffer.allocUnsafe(STEP_BYTES);
  let heldBytes = 0;
  let size = 0;
  let position = 0;

  async function flush(): Promise<void> {
    const rows: object[] = [];
    for (let start = 0; start < heldBytes; start += PART_BYTES) {
      const bytes = held.subarray(start, Math.min(start + PART_BYTES, heldBytes));
      rows.push({ stack: document.stack, document_id: document.id, position: position++, bytes });
    }
    await store.write(async (db) => {
      if (!(await updateWhile(db, document, "uploading"))) throw discarded(name);
      await db("document_parts").insert(rows);
    });
    heldBytes = 0;
  }

  for await (const bytes of content) {
    size += bytes.length;
    if (size > maxBytes) throw tooLarge(name, maxBytes);
    hash.update(bytes);
    for (let start = 0; start < bytes.length; ) {
      const fitting = bytes.subarray(start, start + STEP_BYTES - heldBytes);
      held.set(fitting, heldBytes);
      start += fitting.length;
      heldBytes += fitting.length;
      if (heldBytes === STEP_BYTES) await flush();
    }
  }
  if (heldBytes > 0) await flush();
  return { digest: hash.digest("hex"), size_bytes: size };
}

export async function* readFile(store: Store, key: DocumentKey): AsyncGenerator<Uint8Array> {
  for (let from = 0; ; from += PARTS_PER_STEP) {
    const parts: Uint8Array[] = await store.read((db) =>
      rowsOf(db, "document_parts", key)
        .whereBetween("position", [from, from + PARTS_PER_STEP - 1])
        .orderBy("position")
        .pluck("bytes"),
    );
    yield* parts;
    if (parts.length < PARTS_PER_STEP) return;
  }
}
