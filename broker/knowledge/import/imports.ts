import { setTimeout } from "node:timers/promises";
import type { Logger } from "pino";
import type { Document, ImportDocumentRequest } from "#gen/import";
import type { Operation } from "#gen/operations";
import { fromFailure } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { brokerError } from "../../base/errors.js";
import { Listeners } from "../../base/listeners.js";
import { Sequence, unlessAborted } from "../../base/waiting.js";
import type { Operations, RunningOperation } from "../../jobs/operations/operations.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Stacks } from "../../policy/stacks/stacks.js";
import type { Trust } from "../../policy/trust/trust.js";
import { retryDuringOutage } from "../../store/outage.js";
import { fromColumn } from "../../store/rows.js";
import { inStack } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import { discard, purge } from "./cleanup.js";
import { type DocumentKey, type DocumentRow, toDocument, updateWhile } from "./document-table.js";
import { discarded, unreadable } from "./errors.js";
import { indexDocument } from "./indexing.js";
import { findSameName, insertPath, keepWithoutPaths, replaceAt } from "./paths.js";
import { contentOf, deduplicate, newDocument, storeFile } from "./upload.js";

export interface ImportDeps {
  readonly store: Store;
  readonly stacks: Stacks;
  readonly trust: Trust;
  readonly operations: Operations;
  readonly limits: Limits;
  readonly log: Logger;
}

export interface WaitingCaller extends Caller {
  readonly signal: AbortSignal;
}

interface Accepted {
  readonly document: Document;
  /** Undefined when the document is ready already. */
  readonly operationId: string | undefined;
  readonly sameNameId: string | undefined;
}

const KIND = "import";
/** Each import has a thread of its own, but all share the database's one writer. */
const CONCURRENCY = 2;
const ENDED_TOPIC = "import_ended";
const CLAIM_POLL_MS = 20;

/** Receives uploads, and runs the operations that index them. */
export class Imports {
  readonly #deps: ImportDeps;
  readonly #ended = new Listeners();
  readonly #claims = new Sequence();

  constructor(deps: ImportDeps) {
    this.#deps = deps;
    deps.store.notices.listen(ENDED_TOPIC, () => this.#ended.emit());
    deps.operations.define(KIND, {
      concurrency: CONCURRENCY,
      resumable: true,
      needs: "import",
      run: (operation) => retryDuringOutage(operation.signal, () => this.#run(operation)),
      onEnded: (operation) => this.#onOperationEnded(operation),
    });
  }

  async add(caller: WaitingCaller, requests: AsyncIterator<ImportDocumentRequest>): Promise<Accepted> {
    const { store, stacks, trust, limits } = this.#deps;
    trust.requireWriter(caller.principal);
    const next = async (): Promise<ImportDocumentRequest | undefined> =>
      (await unlessAborted(caller.signal, requests.next())).value;
    const first = await next();
    if (!first) throw unreadable("a file", "the request has no message");
    const stack = stacks.resolve(caller, first.stackId);
    if (stack === undefined) {
      const message = `Cannot import ${first.name}: there is no stack to keep it in. Name one, or make one active`;
      throw brokerError("NO_STACK", message);
    }

    const maxBytes = limits.maxImportBytes;
    const upload = newDocument(first, { stack, source: caller.principal.id, maxBytes });
    await stacks.explainLoss(
      stack,
      store.write((db) => db("documents").insert(upload), inStack(stack)),
    );
    try {
      const file = await storeFile(store, upload, contentOf(first, next), maxBytes);
      if (first.sizeBytes !== undefined && Number(first.sizeBytes) !== file.size_bytes) {
        throw unreadable(first.name, `${file.size_bytes} bytes came, not the ${first.sizeBytes} announced`);
      }
      if (file.size_bytes === 0) throw unreadable(first.name, "it is empty");
      const { deleted, ...accepted } = await stacks.explainLoss(
        stack,
        this.#withContentLock(file.digest, () => this.#accept(caller, { ...upload, ...file }, first)),
      );
      // This may take long, so it waits until other uploads can have the lock.
      for (const key of deleted) await purge(store, key);
      return accepted;
    } finally {
      await discard(store, upload, ["uploading"]);
    }
  }

  /** Calls the listener whenever an import ends on any broker. Returns the function that stops listening. */
  onEnded(listener: () => void): () => void {
    return this.#ended.add(listener);
  }

  /**
   * Equal uploads take a lock in turn, across brokers, so that the second finds the first one's operation.
   */
  #withContentLock<Result>(digest: string | null, accept: () => Promise<Result>): Promise<Result> {
    return this.#claims.run(async () => {
      for (;;) {
        const release = await this.#deps.store.notices.claim(`import ${digest}`);
        if (release) return accept().finally(release);
        await setTimeout(CLAIM_POLL_MS);
      }
    });
  }

  async #accept(
    caller: WaitingCaller,
    upload: DocumentRow,
    { name: path, root, replace }: ImportDocumentRequest,
  ): Promise<Accepted & { deleted: DocumentKey[] }> {
    const { store, trust } = this.#deps;
    caller.signal.throwIfAborted();
    trust.requireWriter(caller.principal);
    const location = { stack: upload.stack, source: upload.source, root, path };
    const { row, deleted, sameNameId } = await store.write(async (db) => {
      const hiddenSources = trust.distrustedSources();
      const row = await deduplicate(db, upload, hiddenSources);
      await (root ? insertPath(db, location, row.id) : keepWithoutPaths(db, row));
      const replaced = replace ? location : undefined;
      const sameNameId = await findSameName(db, { ...upload, id: row.id }, { hiddenSources, replaced });
      return { row, sameNameId, deleted: replace ? await replaceAt(db, location, row) : [] };
    }, inStack(upload.stack));
    const operationId =
      row.state === "ready" ? undefined : (row.operation_id ?? (await this.#queue(caller, row)));
    return { document: toDocument(row), operationId, sameNameId, deleted };
  }

  async #queue(caller: WaitingCaller, row: DocumentRow): Promise<string> {
    const { store, operations } = this.#deps;
    const inputJson = JSON.stringify({ document_id: row.id });
    try {
      const name = fromColumn(row.name);
      const { id } = await operations.queue(caller, { kind: KIND, name, inputJson, stackId: row.stack });
      await store.write((db) => updateWhile(db, row, "importing", { operation_id: id }), inStack(row.stack));
      // A Node client that cancels ends its stream first, so what looked whole may have been cut short.
      if (caller.signal.aborted) await operations.cancel(caller, id);
      caller.signal.throwIfAborted();
      return id;
    } catch (error) {
      await discard(store, row, ["importing"]);
      throw error;
    }
  }

  async #run(operation: RunningOperation): Promise<string> {
    const { document_id }: { document_id: string } = JSON.parse(operation.inputJson);
    if (operation.stackId === undefined) throw discarded(operation.name);
    const key = { stack: operation.stackId, id: document_id };
    // The operation can start, and fail, before #queue has stored its id.
    await this.#deps.store.write(
      (db) => updateWhile(db, key, "importing", { operation_id: operation.id }),
      inStack(key.stack),
    );
    return JSON.stringify({ document_id, chunk_count: await indexDocument(key, operation, this.#deps) });
  }

  async #onOperationEnded({ id, name, state, failure }: Operation): Promise<void> {
    const { store } = this.#deps;
    if (state !== "succeeded") {
      const row: DocumentRow | undefined = await store.read((db) =>
        db("documents").where({ state: "importing", operation_id: id }).first(),
      );
      if (row) await discard(store, row, ["importing"], failure ? fromFailure(failure) : discarded(name));
    }
    this.#ended.emit();
    store.notices.send(ENDED_TOPIC);
  }
}
