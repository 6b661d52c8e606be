import { createHash, type Hash } from "node:crypto";
import type { Knex } from "knex";
import { z } from "zod";
import { isKnownEncoding } from "#decode";
import { FORMATS } from "../../../base/document-formats.js";
import { MAX_LABEL_BYTES } from "../../../base/schemas/fields.js";
import { fromColumn, toColumn } from "../../../store/rows.js";
import { chunkTerms } from "../../../store/terms/items.js";
import { addChunks, type ChunkRow } from "../../import/chunks.js";
import {
  type DocumentRow,
  MAX_ROOT_BYTES,
  optionsOf,
  readDocument,
  rowsOf,
  toJsonColumn,
  warningsOf,
} from "../../import/document-table.js";
import { insertPath, keepWithoutPaths, type PathRow } from "../../import/paths.js";
import { MAX_WARNING_LENGTH, MAX_WARNINGS } from "../../import/readers/reader.js";
import {
  badLine,
  type Importer,
  type ImportTarget,
  type LineType,
  type Numbered,
  origin,
  originOf,
  pages,
  unicodeText,
} from "./line-type.js";

const FIRST_FORMATS = ["text", "markdown", "html", "csv", "jsonl", "pdf"];

const ordinal = z.int32().positive();

const headSchema = z.strictObject({
  ...origin,
  name: unicodeText.min(1).max(MAX_LABEL_BYTES),
  format: z.enum(FORMATS),
  sha256: z.hash("sha256").toLowerCase(),
  chunkCount: ordinal,
  options: z
    .strictObject({
      delimiter: z.string().max(2),
      headerRow: z.uint32(),
      encoding: z.string().refine(isKnownEncoding),
    })
    .partial()
    .optional(),
  warnings: z.array(unicodeText.max(MAX_WARNING_LENGTH)).max(MAX_WARNINGS).optional(),
  heldByPaths: z.boolean().optional(),
});
const pathSchema = z.strictObject({
  source: origin.source,
  root: unicodeText.min(1).max(MAX_ROOT_BYTES),
  path: headSchema.shape.name,
});
const bytesSchema = z.strictObject({ bytes: z.base64().transform((bytes) => Buffer.from(bytes, "base64")) });
const chunkSchema = z.strictObject({ chunk: z.string(), page: ordinal.optional(), line: ordinal.optional() });

type Head = z.infer<typeof headSchema>;
type Chunk = z.infer<typeof chunkSchema>;
type Item = Head | z.infer<typeof pathSchema> | z.infer<typeof bytesSchema> | Chunk;

/** A ready document: a line that describes it, then lines for its paths, its file's bytes and its chunks. */
export const documentLine: LineType<Item> = {
  name: "document",

  async *read(db, stack) {
    const ready = db("documents").where({ stack, state: "ready" });
    for await (const page of pages<DocumentRow>(ready, ["id"], (row) => row)) {
      for (const row of page as DocumentRow[]) {
        const { name, format, digest: sha256, chunk_count: chunkCount } = row;
        const options = row.options === null ? undefined : optionsOf(row);
        const warnings = row.warnings === null ? undefined : warningsOf(row);
        const later = { options, warnings, heldByPaths: row.held_by_paths ? true : undefined };
        yield [{ ...originOf(row), name: fromColumn(name), format, sha256, chunkCount, ...later }];
        yield* pages<PathRow>(rowsOf(db, "document_paths", row), ["root_key", "path_key"], (it) => ({
          source: it.source,
          root: fromColumn(it.root),
          path: fromColumn(it.path),
        }));
        yield* pages<{ position: number; bytes: Buffer }>(
          rowsOf(db, "document_parts", row),
          ["position"],
          ({ bytes }) => ({ bytes: bytes.toString("base64") }),
        );
        yield* pages<ChunkRow>(rowsOf(db, "document_chunks", row), ["position"], ({ text, page, line }) => ({
          chunk: fromColumn(text),
          page: page ?? undefined,
          line: line ?? undefined,
        }));
      }
    }
  },

  parse(fields) {
    const has = (key: string): boolean => Object.hasOwn(fields as object, key);
    if (has("path")) return pathSchema.parse(fields);
    return (has("bytes") ? bytesSchema : has("chunk") ? chunkSchema : headSchema).parse(fields);
  },

  importer: (target) => new DocumentImporter(target),
};

/** Whether any of the stack's documents has a field or a format that version 1 of the export lacks. */
export async function hasNewerDocuments(db: Knex, stack: string): Promise<boolean> {
  const newer = await db("documents")
    .where({ stack, state: "ready" })
    .where((any) =>
      any
        .whereNotNull("options")
        .orWhereNotNull("warnings")
        .orWhereNotIn("format", FIRST_FORMATS)
        .orWhere({ held_by_paths: true })
        .orWhereIn("id", db("document_paths").where({ stack }).select("document_id")),
    )
    .first("id");
  return newer !== undefined;
}

/** The document whose lines are being imported. */
interface OpenDocument extends Numbered<Head> {
  readonly isNew: boolean;
  /** Differs from the line's id where the stack had the same bytes already. */
  readonly storedId: string;
  readonly hash: Hash;
  sizeBytes: number;
  blocks: number;
  chunks: number;
}

class DocumentImporter implements Importer<Item> {
  readonly #target: ImportTarget;
  #incoming: OpenDocument | undefined;
  #unstored: Chunk[] = [];

  constructor(target: ImportTarget) {
    this.#target = target;
  }

  async store(lines: readonly Numbered<Item>[]): Promise<number> {
    let added = 0;
    for (const { lineNumber, item } of lines) {
      if ("id" in item) await this.#begin({ lineNumber, item });
      const incoming = this.#incoming;
      if (!incoming) throw badLine(lineNumber, "it comes before the line that describes its document");
      if ("path" in item) {
        const { db, stack } = this.#target;
        if (await insertPath(db, { stack, ...item }, incoming.storedId)) added += 1;
        continue;
      }
      if (!incoming.isNew) continue;
      if ("bytes" in item) await this.#storeBlock(incoming, item.bytes);
      if ("chunk" in item) this.#unstored.push(item);
      added += 1;
    }
    await this.#storeChunks();
    return added;
  }

  async finish(): Promise<void> {
    await this.#storeChunks();
    if (!this.#incoming?.isNew) return;
    const { db, stack } = this.#target;
    const { lineNumber, item, hash, chunks, sizeBytes } = this.#incoming;
    if (hash.digest("hex") !== item.sha256 || chunks !== item.chunkCount) {
      throw badLine(lineNumber, `the lines that follow are not the bytes and chunks of ${item.name}`);
    }
    await db("documents").where({ stack, id: item.id }).update({ size_bytes: sizeBytes });
  }

  async #begin({ lineNumber, item }: Numbered<Head>): Promise<void> {
    await this.finish();
    const { db, stack } = this.#target;
    const { id, name, format, source, sha256: digest, chunkCount, createdAt } = item;
    const sameId = await readDocument(db, { stack, id });
    if (sameId && sameId.digest !== digest) {
      throw badLine(lineNumber, `a different document already has the id ${id}`);
    }
    // Another source's copy does not count, since the trust in the two may differ.
    const earlier: DocumentRow | undefined =
      sameId ?? (await db("documents").where({ stack, digest, source }).first());
    this.#incoming = {
      lineNumber,
      item,
      isNew: !earlier,
      storedId: earlier?.id ?? id,
      hash: createHash("sha256"),
      sizeBytes: 0,
      blocks: 0,
      chunks: 0,
    };
    if (earlier) return item.heldByPaths ? undefined : keepWithoutPaths(db, earlier);
    await db("documents").insert({
      held_by_paths: item.heldByPaths ?? false,
      ...{ stack, id, format, source, digest, name: toColumn(name), state: "ready" },
      ...{ options: toJsonColumn(item.options), warnings: toJsonColumn(item.warnings) },
      ...{ chunk_count: chunkCount, created_at: createdAt, updated_at: Date.now() },
    });
  }

  async #storeBlock(incoming: OpenDocument, bytes: Buffer): Promise<void> {
    const { db, stack } = this.#target;
    incoming.hash.update(bytes);
    incoming.sizeBytes += bytes.length;
    await db("document_parts").insert({
      stack,
      document_id: incoming.item.id,
      position: incoming.blocks++,
      bytes,
    });
  }

  async #storeChunks(): Promise<void> {
    const incoming = this.#incoming;
    if (!incoming) return;
    const { db, textIndex, stack } = this.#target;
    const unstored = this.#unstored.splice(0);
    const terms = await chunkTerms(unstored.map(({ chunk }) => chunk));
    const chunks = unstored.map(({ chunk, ...place }, index) => ({
      ...place,
      position: incoming.chunks++,
      text: chunk,
      terms: terms[index] ?? "",
    }));
    await addChunks(db, textIndex, { ...incoming.item, stack }, chunks);
  }
}
