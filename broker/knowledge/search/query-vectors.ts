import type { Logger } from "pino";
import { Code, messageOf, TenonError } from "#sdk/errors";
import type { EmbeddingPrefixes } from "../../base/config/llm.js";
import { rejectFields } from "../../base/schemas/fields.js";
import { whenAborted, within } from "../../base/waiting.js";
import { notConfigured } from "../../models/errors.js";
import type { Models } from "../../models/models.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Store } from "../../store/store.js";
import type { PlacedVector } from "../../store/vector-index.js";
import { truncate } from "./embedder.js";
import type { Spaces } from "./spaces.js";

/** A caller that may cancel. */
export interface Searcher extends Caller {
  readonly signal?: AbortSignal;
}

/** Where a query's vector comes from. */
export interface QueryVectors {
  /** Throws if the model fails. */
  embed(searcher: Searcher, text: string): Promise<PlacedVector>;
  /** Returns undefined, without a long wait, when the model is missing, down or slow. */
  tryEmbed(searcher: Searcher, text: string): Promise<PlacedVector | undefined>;
  /** Checks a vector that the caller sent. Returns undefined while no item has one to compare it with. */
  place(values: readonly number[]): Promise<PlacedVector | undefined>;
}

export const WITHOUT_MODEL: QueryVectors = {
  embed: refuse,
  tryEmbed: async () => undefined,
  place: refuse,
};

interface Deps {
  readonly store: Store;
  readonly models: Models;
  readonly model: string;
  readonly prefixes: EmbeddingPrefixes;
  readonly spaces: Spaces;
  readonly log: Logger;
}

/** How long a search that can fall back on keywords waits for a vector. */
const QUERY_TIMEOUT_MS = 1500;
/** After a failure, such searches skip the model for this long. */
const COOLDOWN_MS = 10_000;

async function refuse(): Promise<never> {
  throw notConfigured("embedding_model");
}

/** Embeds queries with the configured model. */
export class ModelVectors implements QueryVectors {
  readonly #deps: Deps;
  #cooldownUntilMs = 0;
  /** Cancels the request that a search has left running. */
  #lateRequest: AbortController | undefined;
  #isStopped = false;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  async embed(searcher: Searcher, text: string): Promise<PlacedVector> {
    const { store, models, prefixes, spaces } = this.#deps;
    await store.read((db) => store.vectorIndex.check(db));
    const { signal = new AbortController().signal } = searcher;
    const [values = []] = (await models.embed(searcher, [prefixes.query + truncate(text)], signal)).vectors;
    this.#cooldownUntilMs = 0;
    return { space: await spaces.idFor(values.length), values, floor: models.minSimilarity };
  }

  async tryEmbed(searcher: Searcher, text: string): Promise<PlacedVector | undefined> {
    if (text.trim() === "" || performance.now() < this.#cooldownUntilMs) return undefined;
    const asking = new AbortController();
    const release = searcher.signal && whenAborted(searcher.signal, () => asking.abort());
    try {
      const request = this.embed({ ...searcher, signal: asking.signal }, text);
      const vector = await within(QUERY_TIMEOUT_MS, request);
      if (vector) return vector;
      this.#startCooldown(`The model gave no vector within ${QUERY_TIMEOUT_MS} ms`);
      this.#leaveRunning(request, asking);
      return undefined;
    } catch (error) {
      searcher.signal?.throwIfAborted();
      // One caller's query, such as one that is too long, says nothing of the server.
      if (!(error instanceof TenonError && error.code === Code.InvalidArgument))
        this.#startCooldown(messageOf(error));
      return undefined;
    } finally {
      release?.();
    }
  }

  async place(values: readonly number[]): Promise<PlacedVector | undefined> {
    const { spaces, model, models } = this.#deps;
    const space = await spaces.current();
    if (!space) return undefined;
    if (values.length !== space.dimensions) {
      rejectFields({
        vector: `has ${values.length} numbers, and those of ${model} have ${space.dimensions}`,
      });
    }
    return { space: space.id, values, floor: models.minSimilarity };
  }

  stop(): void {
    this.#isStopped = true;
    this.#lateRequest?.abort();
  }

  /**
   * Ollama stops loading a model when the client that asked for it leaves, so a model that loads slowly would never
   * be ready. One request is enough for that, and more would take the slots of a server that hangs.
   */
  #leaveRunning(request: Promise<unknown>, asking: AbortController): void {
    if (this.#lateRequest || this.#isStopped) {
      asking.abort();
      return;
    }
    this.#lateRequest = asking;
    void request
      .catch((error) => this.#deps.log.debug({ error: messageOf(error) }, "late_query_vector_failed"))
      .finally(() => {
        this.#lateRequest = undefined;
      });
  }

  #startCooldown(error: string): void {
    this.#cooldownUntilMs = performance.now() + COOLDOWN_MS;
    this.#deps.log.warn({ error }, "search_fell_back_on_keywords");
  }
}
