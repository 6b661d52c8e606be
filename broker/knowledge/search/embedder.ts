import { setTimeout } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { type EmbeddingStatus, EmbeddingStatusSchema } from "#gen/admin";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { EmbeddingPrefixes } from "../../base/config/llm.js";
import { hasReason } from "../../base/errors.js";
import { deferred, unlessAborted, within } from "../../base/waiting.js";
import type { Models } from "../../models/models.js";
import { groupBy } from "../../store/rows.js";
import { VECTORS } from "../../store/scopes.js";
import type { Store } from "../../store/store.js";
import type { Corpus } from "./corpus.js";
import {
  countDocuments,
  currentSpace,
  type Embedded,
  nextPending,
  type PendingDocument,
  retrySkipped,
  saveVectors,
} from "./embedding-table.js";
import type { Spaces } from "./spaces.js";

export interface EmbedderDeps {
  readonly store: Store;
  readonly models: Models;
  readonly model: string;
  readonly prefixes: EmbeddingPrefixes;
  readonly spaces: Spaces;
  readonly corpora: readonly Corpus[];
  readonly log: Logger;
}

const MAX_BATCH_SIZE = 64;
/** Waiting this long lets a burst of writes share one request. */
const DEBOUNCE_MS = 50;
/** Polling finds what another process wrote, since only this one's commits wake the embedder. */
const POLL_MS = 30_000;
/**
 * Brokers that share a database poll more often, because the one that wrote may have no model, or be killed.
 */
const SHARED_POLL_MS = 1000;
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 60_000;

type Embed = (texts: readonly string[]) => Promise<number[][]>;

/** This is about 2,000 tokens of English. The rest of a longer text is found by keyword only. */
const MAX_TEXT_LENGTH = 8000;
/** Every model takes this much, so a text that fails at this length has some other fault. */
const MIN_TEXT_LENGTH = 250;
/** Any working server embeds this. */
const PROBE = "hello";

/** Embeds each search document in the background. All of its progress is kept in the database. */
export class Embedder {
  readonly #deps: EmbedderDeps;
  readonly #stopping = new AbortController();
  readonly #running: Promise<void>;
  #commit = deferred<void>();
  #error = "";

  /** The embedder starts as soon as it is made. */
  constructor(deps: EmbedderDeps) {
    this.#deps = deps;
    const stopListening = deps.store.onCommit(() => this.#commit.resolve());
    this.#running = this.#run().finally(stopListening);
  }

  async status(): Promise<EmbeddingStatus> {
    const { store, model, spaces } = this.#deps;
    const space = await store.read((db) => currentSpace(db, spaces.model));
    const counts = await store.read((db) => countDocuments(db, space));
    const error = this.#error;
    return create(EmbeddingStatusSchema, { model, dimensions: space?.dimensions, ...counts, error });
  }

  /** Cancels the request in flight. Its documents stay pending. */
  stop(): Promise<void> {
    this.#stopping.abort();
    this.#commit.resolve();
    return this.#running;
  }

  async #run(): Promise<void> {
    const { store, log } = this.#deps;
    const { signal } = this.#stopping;
    void store
      .write(retrySkipped, { scopes: [VECTORS] })
      .catch((err) => log.warn({ err }, "embedding_retry_failed"));
    let backoffMs = FIRST_BACKOFF_MS;
    let batchSize = MAX_BATCH_SIZE;
    while (!signal.aborted) {
      try {
        this.#commit = deferred();
        const count = await unlessAborted(signal, this.#embedUnderLock(batchSize));
        this.#error = "";
        backoffMs = FIRST_BACKOFF_MS;
        if (count === 0)
          await within(store.notices.isShared ? SHARED_POLL_MS : POLL_MS, this.#commit.promise);
        if (count < batchSize) await setTimeout(DEBOUNCE_MS, undefined, { signal });
        batchSize = Math.min(batchSize * 2, MAX_BATCH_SIZE);
      } catch (error) {
        if (signal.aborted) return;
        if (!this.#error) log.warn({ error: messageOf(error) }, "embedding_held_up");
        this.#error = messageOf(error);
        await setTimeout(backoffMs, undefined, { signal }).catch(() => {});
        if (hasReason(error, "DATABASE_AWAY")) continue;
        backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS);
        // A whole batch may be more than a rate limit ever lets through.
        batchSize = Math.ceil(batchSize / 2);
      }
    }
  }

  /** One broker embeds at a time, so that no text is sent to the model twice. */
  async #embedUnderLock(size: number): Promise<number> {
    const release = await this.#deps.store.notices.claim("embedding");
    return release ? this.#embedBatch(size).finally(release) : 0;
  }

  /** Returns how many documents it processed. */
  async #embedBatch(size: number): Promise<number> {
    const { store, models, prefixes, spaces, log } = this.#deps;
    const current = await spaces.current();
    const batch = await store.read((db) => nextPending(db, current, size));
    if (batch.length === 0) return 0;
    const embed: Embed = async (texts) => {
      const prefixed = texts.map((text) => prefixes.document + text);
      return (await models.embed(undefined, prefixed, this.#stopping.signal)).vectors;
    };
    const texts = await this.#readTexts(batch);
    const results = await embedEach(embed, [...texts.values()]);
    const vectors = new Map<PendingDocument, number[]>();
    for (const [index, document] of [...texts.keys()].entries()) {
      const result = results[index];
      const { stack, corpus, itemId } = document;
      if (Array.isArray(result)) vectors.set(document, result);
      else log.warn({ stack, corpus, itemId, error: result?.message }, "embedding_skipped");
    }
    const [sample = []] = vectors.size > 0 ? [...vectors.values()].reverse() : await embed([PROBE]);
    const space = await spaces.idFor(sample.length);
    const embedded: Embedded[] = batch
      .map((document) => ({ ...document, vector: vectors.get(document) }))
      // The server may have changed its model between two requests of one batch.
      .filter(({ vector }) => !vector || vector.length === sample.length);
    await store.write((db) => saveVectors(db, store.vectorIndex, space, embedded), { scopes: [VECTORS] });
    for (const { stack, corpus } of embedded) store.vectorSearch.prepare({ stack, corpus }, space);
    return batch.length;
  }

  /** Leaves out the documents that are empty or gone. */
  async #readTexts(batch: readonly PendingDocument[]): Promise<Map<PendingDocument, string>> {
    const texts = new Map<PendingDocument, string>();
    for (const corpus of this.#deps.corpora) {
      const own = batch.filter((document) => document.corpus === corpus.name);
      for (const [stack, inStack] of groupBy(own, (document) => document.stack)) {
        // Each source's words get their own vector, so that distrust takes them out of search.
        for (const [source, documents] of groupBy(inStack, (document) => document.source)) {
          const ids = documents.map(({ itemId }) => itemId);
          const items = await (corpus.readToEmbed ?? corpus.read)(stack, ids, (writer) => writer === source);
          for (const document of documents) {
            const text = truncate(items.get(document.itemId)?.text ?? "");
            if (text !== "") texts.set(document, text);
          }
        }
      }
    }
    return texts;
  }
}

/** Cuts a text to the length that the model is sent, without splitting a surrogate pair. */
export function truncate(text: string, length: number = MAX_TEXT_LENGTH): string {
  return text
    .trim()
    .slice(0, length)
    .replace(/[\ud800-\udbff]$/, "");
}

/**
 * Returns a vector for each text, or the error with which the model refuses that text even when it is
 * shortened. Throws if the server itself is failing.
 */
async function embedEach(embed: Embed, texts: readonly string[]): Promise<(number[] | TenonError)[]> {
  if (texts.length === 0) return [];
  let result = await attempt(embed, texts);
  // The server may have come back between the failure and the probe, and then the text is valid.
  if (!Array.isArray(result) && texts.length === 1 && result.code !== Code.InvalidArgument) {
    result = await attempt(embed, texts);
  }
  if (Array.isArray(result)) return result;
  if (texts.length > 1) {
    const half = texts.length >> 1;
    const first = await embedEach(embed, texts.slice(0, half));
    return [...first, ...(await embedEach(embed, texts.slice(half)))];
  }
  const [text = ""] = texts;
  return text.length > MIN_TEXT_LENGTH ? embedEach(embed, [truncate(text, text.length >> 1)]) : [result];
}

/**
 * A bad text may get 400, 403, 500 or a crash, so only a probe shows whether the text or the server is at
 * fault.
 */
async function attempt(embed: Embed, texts: readonly string[]): Promise<number[][] | TenonError> {
  try {
    return await embed(texts);
  } catch (error) {
    if (!(error instanceof TenonError) || hasReason(error, "MODEL_RATE_LIMITED", "MODEL_QUOTA_EXCEEDED"))
      throw error;
    await embed([PROBE]);
    return error;
  }
}
