import type { EmbeddingStatus } from "#gen/admin";
import type { PlacedVector } from "../../store/vector-index.js";
import { Embedder, type EmbedderDeps } from "./embedder.js";
import { ModelVectors, type QueryVectors, type Searcher, WITHOUT_MODEL } from "./query-vectors.js";
import { Spaces } from "./spaces.js";

type VectorsDeps = Omit<EmbedderDeps, "model" | "prefixes" | "spaces">;

/** The vectors of queries and of items, from whichever embedding model is configured. */
export class Vectors implements QueryVectors {
  readonly #deps: VectorsDeps;
  #queries: ModelVectors | undefined;
  #embedder: Embedder | undefined;

  constructor(deps: VectorsDeps) {
    this.#deps = deps;
  }

  /** Call it at the start, and as soon as the model has changed, so that no two models' vectors are compared. */
  async followModel(): Promise<void> {
    const { store, models } = this.#deps;
    const stopping = this.stop();
    models.unloadLocalModel();
    await stopping;
    const model = models.embeddingModel;
    if (!model) return;
    const prefixes = models.embeddingPrefixes;
    const deps = {
      ...this.#deps,
      model,
      prefixes,
      spaces: await Spaces.open(store, model, prefixes.document),
    };
    this.#queries = new ModelVectors(deps);
    this.#embedder = new Embedder(deps);
  }

  /** Stop it before the models and the store. */
  async stop(): Promise<void> {
    const embedder = this.#embedder;
    this.#queries?.stop();
    [this.#queries, this.#embedder] = [undefined, undefined];
    await embedder?.stop();
  }

  async status(): Promise<EmbeddingStatus | undefined> {
    return this.#embedder?.status();
  }

  embed(searcher: Searcher, text: string): Promise<PlacedVector> {
    return (this.#queries ?? WITHOUT_MODEL).embed(searcher, text);
  }

  tryEmbed(searcher: Searcher, text: string): Promise<PlacedVector | undefined> {
    return (this.#queries ?? WITHOUT_MODEL).tryEmbed(searcher, text);
  }

  place(values: readonly number[]): Promise<PlacedVector | undefined> {
    return (this.#queries ?? WITHOUT_MODEL).place(values);
  }
}
