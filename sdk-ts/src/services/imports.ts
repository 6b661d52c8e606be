import { Code, TenonError } from "../errors.js";
import { type Document, type ImportDocumentResponse, ImportService } from "../gen/tenon/v1/import_pb.js";
import type { Stub } from "../wire/channel.js";
import { pages } from "./pages.js";
import { type Plain, plain } from "./plain.js";
import type { Scope, StackOptions, WaitOptions } from "./scope.js";

export type ImportedDocument = Plain<Document>;

export interface ImportOptions extends StackOptions {
  /** By default, the name's extension decides. */
  format?: "text" | "markdown" | "mdx" | "html" | "csv" | "json" | "jsonl" | "pdf" | "docx" | "xlsx";
  /** The character between the cells of a CSV file. By default, the one that fits. */
  delimiter?: string;
  /** The line or row that holds a table's headings, from 1, or 0 for none. By default it is found. */
  headerRow?: number;
  /** That of bytes without a BOM, such as "windows-1252". By default, what HTML declares, or else UTF-8. */
  encoding?: string;
}

type Content = string | Uint8Array | AsyncIterable<Uint8Array>;

const PIECE_BYTES = 1024 * 1024;

/** Turns files into chunks that a search finds. */
export class Imports {
  readonly #scope: Scope;
  readonly #stub: Stub<typeof ImportService>;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
    this.#stub = scope.stub(ImportService);
  }

  /** Stores the file and queues its indexing. There is no `operationId` if the same content is ready already. */
  async add(
    name: string,
    content: Content,
    options: ImportOptions = {},
  ): Promise<Plain<ImportDocumentResponse> & { document: ImportedDocument }> {
    const isText = typeof content === "string";
    if (isText && options.encoding) {
      throw new TenonError(
        Code.InvalidArgument,
        "encoding goes with bytes only, and the content is a string",
      );
    }
    // A string is sent as UTF-8, whatever charset it declares inside.
    const encoding = isText ? "utf-8" : options.encoding;
    async function* messages() {
      const isWhole = typeof content === "string" || content instanceof Uint8Array;
      const sizeBytes = isWhole ? BigInt(Buffer.byteLength(content)) : undefined;
      yield { ...options, name, encoding, sizeBytes, more: true };
      for await (const piece of pieces(content)) yield { content: piece, more: true };
      yield { more: false };
    }
    const added = plain(await this.#stub.importDocument(messages(), this.#scope.rpc()));
    return { ...added, document: added.document as ImportedDocument };
  }

  async get(id: string, options: StackOptions = {}): Promise<ImportedDocument> {
    return plain(await this.#stub.getDocument({ ...options, id }, this.#scope.rpc()));
  }

  /** Gives the document once it is ready, or fails as its import did. */
  async wait(id: string, options: StackOptions & WaitOptions = {}): Promise<ImportedDocument> {
    return plain(await this.#stub.getDocument({ ...options, id, wait: true }, this.#scope.rpc(options)));
  }

  /** Newest first. Pages are fetched as the loop reaches them. */
  async *list(options: StackOptions & { pageSize?: number } = {}): AsyncGenerator<ImportedDocument> {
    const fetchPage = (pageToken: string) =>
      this.#stub.listDocuments({ ...options, pageToken }, this.#scope.rpc());
    for await (const page of pages(fetchPage)) yield* page.documents.map(plain);
  }

  /** With its chunks. Only its source and the operator may. */
  async delete(id: string, options: StackOptions = {}): Promise<void> {
    await this.#stub.deleteDocument({ ...options, id }, this.#scope.rpc());
  }
}

async function* pieces(content: Content): AsyncGenerator<Uint8Array> {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  for await (const part of bytes instanceof Uint8Array ? [bytes] : bytes) {
    for (let at = 0; at < part.length; at += PIECE_BYTES) yield part.subarray(at, at + PIECE_BYTES);
  }
}
