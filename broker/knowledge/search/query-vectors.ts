import type { Logger } from "pino";
import { Code, messageOf, TenonError } from "#sdk/errors";
import { rejectFields } from "../../base/schemas/fields.js";
import { whenAborted, within } from "../../base/waiting.js";
import { notConfigured } from "../../models/errors.js";
import type { Models } from "../../models/models.js";
import type { Caller } from "../../policy/access/caller.js";
import type { Store } from "../../store/store.js";
import type { PlacedVector } from "../../store/vector-index.js";
import { startOf } from "./embedder.js";
import type { Spaces } from "./spaces.js";

/** A caller that may give up. */
export interface Searcher extends Caller {
  readonly signal?: AbortSignal;
}

/** Where a query's vector comes from. */
export interface QueryVectors {
  /** Fails when the model does. */
  embed(searcher: Searcher, text: string): Promise<PlacedVector>;
  /** Gives nothing, and soon, when the model is missing, down or slow. */
  embedIfQuick(searcher: Searcher, text: string): Promise<PlacedVector | undefined>;
  /** Checks a caller's own vector. Gives nothing while no item has one to compare it with. */
  place(values: readonly number[]): Promise<PlacedVector | undefined>;
}

export const WITHOUT_MODEL: QueryVectors = {
  embed: refuse,
  embedIfQuick: async () => undefined,
  place: refuse,
};

async function refuse(): Promise<never> {
  throw notConfigured("embedding_model");
}

interface Deps {
  readonly store: Store;
  readonly models: Models;
  readonly model: string;
  readonly spaces: Spaces;
  readonly log: Logger;
}

/** How long a search that can do without a vector waits for one. */
const PATIENCE_MS = 1500;
/** After a failure, such searches do not ask for this long. */
const REST_MS = 10_000;

/** Queries' vectors from the configured model. */
export class ModelVectors implements QueryVectors {
  readonly #deps: Deps;
  #restUntilMs = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  async embed(searcher: Searcher, text: string): Promise<PlacedVector> {
    const { store, models, spaces } = this.#deps;
    await store.read((db) => store.vectorIndex.check(db));
    const { signal = new AbortController().signal } = searcher;
    const [values = []] = (await models.embed(searcher, [startOf(text)], signal)).vectors;
    this.#restUntilMs = 0;
    return { space: await spaces.idFor(values.length), values };
  }

  async embedIfQuick(searcher: Searcher, text: string): Promise<PlacedVector | undefined> {
    if (text.trim() === "" || performance.now() < this.#restUntilMs) return undefined;
    const asking = new AbortController();
    const release = searcher.signal && whenAborted(searcher.signal, () => asking.abort());
    try {
      const { principal, call } = searcher;
      const vector = await within(PATIENCE_MS, this.embed({ principal, call, signal: asking.signal }, text));
      if (!vector) this.#rest(`The model gave no vector within ${PATIENCE_MS} ms`);
      return vector;
    } catch (error) {
      searcher.signal?.throwIfAborted();
      // One caller's query, such as one that is too long, says nothing of the server.
      if (!(error instanceof TenonError && error.code === Code.InvalidArgument)) this.#rest(messageOf(error));
      return undefined;
    } finally {
      release?.();
      asking.abort();
    }
  }

  async place(values: readonly number[]): Promise<PlacedVector | undefined> {
    const { spaces, model } = this.#deps;
    const space = await spaces.current();
    if (!space) return undefined;
    if (values.length !== space.dimensions) {
      rejectFields({
        vector: `has ${values.length} numbers, and those of ${model} have ${space.dimensions}`,
      });
    }
    return { space: space.id, values };
  }

  #rest(error: string): void {
    this.#restUntilMs = performance.now() + REST_MS;
    this.#deps.log.warn({ error }, "search_fell_back_on_keywords");
  }
}
