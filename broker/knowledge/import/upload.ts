import { createHash } from "node:crypto";
import type { Knex } from "knex";
import { v7 as timeOrderedId } from "uuid";
import type { ImportDocumentRequest } from "#gen/import";
import { formatOf } from "../../base/document-formats.js";
import { fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import { fromColumn, toColumn } from "../../store/rows.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import {
  type DocumentKey,
  type DocumentRow,
  MAX_ROOT_BYTES,
  optionsOf,
  rowsOf,
  toJsonColumn,
  updateWhile,
  VISIBLE,
} from "./document-table.js";
import { discarded, documentTooLarge, unreadable } from "./errors.js";
import { changedOption, checkOptions } from "./options.js";

const checkUpload = fieldChecker<ImportDocumentRequest>({
  name: REQUIRED_LABEL,
  root: { maxBytes: MAX_ROOT_BYTES },
});

/** A file is stored in blocks of one size however it was sent, so that equal files make equal chunks. */
const BLOCK_BYTES = 64 * 1024;
/** How many blocks are written, read or deleted at a time. */
export const BLOCKS_PER_STEP = 16;
const STEP_BYTES = BLOCK_BYTES * BLOCKS_PER_STEP;

type Fingerprint = Pick<DocumentRow, "digest" | "size_bytes">;

/** Checks the first message of an upload, and makes the document's row from it. */
export function newDocument(
  {
    name,
    format: asked,
    sizeBytes = 0n,
    delimiter,
    headerRow,
    encoding,
    root,
    replace,
  }: ImportDocumentRequest,
  { stack, source, maxBytes }: { stack: string; source: string; maxBytes: number },
): DocumentRow {
  checkUpload({ name, root }, { replace: replace && !root && "needs a root" });
  if (sizeBytes > maxBytes) throw documentTooLarge(name, maxBytes);
  const format = formatOf(name, asked);
  const options = { delimiter: delimiter || undefined, headerRow, encoding: encoding || undefined };
  checkOptions(name, format, options);
  const now = Date.now();
  return {
    ...{ stack, source, id: timeOrderedId(), name: toColumn(name) as string, format },
    ...{ state: "uploading", size_bytes: 0, chunk_count: 0, digest: null, operation_id: null, failure: null },
    ...{ options: toJsonColumn(options), warnings: null, created_at: now, updated_at: now },
    held_by_paths: root !== "",
  };
}

/** A whole file as a stream would bring it, so that other callers have their turn while it is hashed and stored. */
export async function* asStream(request: ImportDocumentRequest): AsyncGenerator<ImportDocumentRequest> {
  const { content } = request;
  for (let start = 0; start === 0 || start < content.length; start += STEP_BYTES)
    yield { ...request, content: content.subarray(start, start + STEP_BYTES) };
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
 * Returns an earlier document with the same content, or else the upload itself, which becomes "importing". A
 * copy from a hidden source does not count.
 */
export async function deduplicate(
  db: Knex,
  upload: DocumentRow,
  hiddenSources: readonly string[],
): Promise<DocumentRow> {
  const { stack, digest, size_bytes } = upload;
  const copies: DocumentRow[] = await db("documents")
    .where({ stack, digest })
    .whereIn("state", VISIBLE)
    .whereNotIn("source", hiddenSources);
  // Asked for this order, SQLite would go through all of the stack's documents.
  const [earlier] = copies.sort((a, b) => (a.id < b.id ? -1 : 1));
  if (earlier) {
    if (upload.options !== null) await requireSameReading(db, upload, earlier);
    return earlier;
  }
  const changes = { state: "importing", digest, size_bytes } as const;
  if (!(await updateWhile(db, upload, "uploading", changes))) throw discarded(fromColumn(upload.name));
  return { ...upload, ...changes };
}

/** Answering with the earlier document would silently drop an option that was meant to correct it. */
async function requireSameReading(db: Knex, upload: DocumentRow, earlier: DocumentRow): Promise<void> {
  const block = await rowsOf(db, "document_parts", upload).where({ position: 0 }).first("bytes");
  const start: Uint8Array = block?.bytes ?? new Uint8Array();
  const option = changedOption(optionsOf(upload), optionsOf(earlier), { format: earlier.format, start });
  if (!option) return;
  throw unreadable(
    fromColumn(upload.name),
    `it is there already, read without this ${option}. To read it anew, first run: tenon document delete ${earlier.id}`,
  );
}

/** Stores the file of an "uploading" document as it arrives, so that a slow sender holds up nobody. */
export async function storeFile(
  store: Store,
  document: DocumentKey & Pick<DocumentRow, "name" | "source">,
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
    for (let start = 0; start < heldBytes; start += BLOCK_BYTES) {
      const bytes = held.subarray(start, Math.min(start + BLOCK_BYTES, heldBytes));
      rows.push({ stack: document.stack, document_id: document.id, position: position++, bytes });
    }
    await store.write(
      async (db) => {
        if (!(await updateWhile(db, document, "uploading"))) throw discarded(name);
        await db("document_parts").insert(rows);
      },
      { ...inStack(document.stack), owner: document.source, bytes: heldBytes },
    );
    heldBytes = 0;
  }

  for await (const bytes of content) {
    size += bytes.length;
    if (size > maxBytes) throw documentTooLarge(name, maxBytes);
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
  for (let from = 0; ; from += BLOCKS_PER_STEP) {
    const blocks: Uint8Array[] = await store.read((db) =>
      rowsOf(db, "document_parts", key)
        .whereBetween("position", [from, from + BLOCKS_PER_STEP - 1])
        .orderBy("position")
        .pluck("bytes"),
    );
    yield* blocks;
    if (blocks.length < BLOCKS_PER_STEP) return;
  }
}
