import { fromJsonString } from "@bufbuild/protobuf";
import type {
  DeleteDocumentPathRequest,
  DeleteDocumentRequest,
  Document,
  DocumentPath,
  GetDocumentRequest,
  ListDocumentPathsRequest,
  ListDocumentsRequest,
} from "#gen/import";
import { FailureSchema } from "#gen/tools";
import { fromFailure } from "#sdk/errors";
import { brokerError } from "../../base/errors.js";
import { sizeOfPage, takePage } from "../../base/paging.js";
import { checkPage, type FieldSchema, fieldChecker, REQUIRED_LABEL } from "../../base/schemas/fields.js";
import { deferred, unlessAborted, within } from "../../base/waiting.js";
import type { Caller } from "../../policy/access/caller.js";
import { fromColumn } from "../../store/rows.js";
import { inStack } from "../../store/scopes.js";
import { discard, purge } from "./cleanup.js";
import { type DocumentRow, MAX_ROOT_BYTES, readDocument, toDocument, VISIBLE } from "./document-table.js";
import { documentNotFound } from "./errors.js";
import type { ImportDeps, Imports, WaitingCaller } from "./imports.js";
import { PATH_PAGE_TOKEN, pageTokenAfter, readRoot, removePath } from "./paths.js";

const ROOT: FieldSchema = { minLength: 1, maxBytes: MAX_ROOT_BYTES };
const checkListPaths = fieldChecker<ListDocumentPathsRequest>({ root: ROOT, pageToken: PATH_PAGE_TOKEN });
const checkDeletePath = fieldChecker<DeleteDocumentPathRequest>({
  root: ROOT,
  path: REQUIRED_LABEL,
  documentId: { pattern: "^[0-9a-f-]{36}$", message: "must be a document's id" },
});

/** A wait also polls, because a broker that is killed as an import ends sends no notice. */
const POLL_MS = 1000;

/** Reads and deletes imported documents for a caller. */
export class Documents {
  readonly #deps: ImportDeps;
  readonly #imports: Imports;

  constructor(deps: ImportDeps, imports: Imports) {
    this.#deps = deps;
    this.#imports = imports;
  }

  async get(caller: WaitingCaller, request: GetDocumentRequest): Promise<Document> {
    for (;;) {
      const ended = deferred<void>();
      const stopListening = this.#imports.onEnded(ended.resolve);
      try {
        const row = await this.#find(caller, request);
        if (request.wait && row.failure) throw fromFailure(fromJsonString(FailureSchema, row.failure));
        if (!VISIBLE.includes(row.state)) throw documentNotFound(request.id);
        if (!request.wait || row.state === "ready") return toDocument(row);
        await within(POLL_MS, unlessAborted(caller.signal, ended.promise));
      } finally {
        stopListening();
        ended.resolve();
      }
    }
  }

  async list(
    caller: Caller,
    request: ListDocumentsRequest,
  ): Promise<{ documents: Document[]; nextPageToken: string }> {
    const { store, stacks, trust } = this.#deps;
    checkPage(request);
    const hiddenSources = trust.hiddenFrom(caller.principal, request.includeDistrusted);
    const stack = stacks.resolve(caller, request.stackId);
    if (stack === undefined) return { documents: [], nextPageToken: "" };
    const size = sizeOfPage(request.pageSize);
    const rows: DocumentRow[] = await store.read((db) => {
      const query = db("documents").where({ stack }).whereIn("state", VISIBLE);
      if (request.pageToken) query.where("id", "<", request.pageToken);
      return query
        .whereNotIn("source", hiddenSources)
        .orderBy("id", "desc")
        .limit(size + 1);
    }, caller);
    const documents = rows.slice(0, size).map(toDocument);
    return { documents, nextPageToken: rows.length > size ? (documents.at(-1)?.id ?? "") : "" };
  }

  async delete(caller: Caller, request: DeleteDocumentRequest): Promise<void> {
    const { store, trust, operations } = this.#deps;
    const { principal } = caller;
    const isOperator = principal.kind === "operator";
    // Otherwise a distrusted source could destroy the evidence against it.
    trust.requireWriter(principal);
    const row = await this.#find(caller, request, isOperator);
    if (!VISIBLE.includes(row.state)) throw documentNotFound(request.id);
    if (!isOperator && row.source !== principal.id) {
      const message = `${principal.id} may delete only its own documents, not those of ${row.source}`;
      throw brokerError("DOCUMENT_NOT_OWN", message);
    }
    if (row.state === "importing" && row.operation_id) await operations.cancel(caller, row.operation_id);
    await discard(store, row, VISIBLE);
  }

  async listPaths(
    caller: Caller,
    request: ListDocumentPathsRequest,
  ): Promise<{ paths: Omit<DocumentPath, "$typeName">[]; nextPageToken: string }> {
    const { store, stacks, trust } = this.#deps;
    checkListPaths(request);
    const stack = stacks.resolve(caller, request.stackId);
    if (stack === undefined) return { paths: [], nextPageToken: "" };
    const size = sizeOfPage(request.pageSize);
    const root = { stack, source: caller.principal.id, root: request.root };
    // A file whose document another source's distrust has hidden looks new, and so is imported again.
    const range = { hiddenSources: trust.distrustedSources(), after: request.pageToken, limit: size + 1 };
    const rows = await store.read((db) => readRoot(db, root, range), caller);
    const { page, continueAfter } = takePage(rows, size, (row) => Buffer.byteLength(JSON.stringify(row)));
    return {
      paths: page.map((row) => ({
        path: fromColumn(row.path),
        sha256: row.digest ?? "",
        document: toDocument(row),
      })),
      nextPageToken: continueAfter ? pageTokenAfter(continueAfter) : "",
    };
  }

  async deletePath(caller: Caller, request: DeleteDocumentPathRequest): Promise<void> {
    const { store, stacks, trust } = this.#deps;
    trust.requireWriter(caller.principal);
    checkDeletePath(request);
    const stack = stacks.resolve(caller, request.stackId);
    if (stack === undefined) return;
    const { root, path, documentId } = request;
    const source = caller.principal.id;
    const deleted = await store.write(
      async (db) => {
        return removePath(db, { stack, source, root, path }, documentId);
      },
      { ...inStack(stack), owner: source, bytes: 0 },
    );
    for (const key of deleted) await purge(store, key);
  }

  async #find(
    caller: Caller,
    { id, stackId }: Pick<GetDocumentRequest, "id" | "stackId">,
    includeDistrusted = false,
  ): Promise<DocumentRow> {
    const { store, stacks, trust } = this.#deps;
    const stack = stacks.resolve(caller, stackId);
    const row =
      stack === undefined ? undefined : await store.read((db) => readDocument(db, { stack, id }), caller);
    if (row && !trust.hiddenFrom(caller.principal, includeDistrusted).includes(row.source)) return row;
    throw documentNotFound(id);
  }
}
