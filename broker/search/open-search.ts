import { Embedder, type EmbedderParts } from "./embedder.js";
import { ModelVectors } from "./model-vectors.js";
import { type QueryVectors, WITHOUT_MODEL } from "./query-vectors.js";
import { Search, type SearchParts } from "./search.js";

export interface OpenSearch {
  readonly search: Search;
  readonly vectors: QueryVectors;
  /** Running, where an embedding model is configured. Stop it before the models and the store. */
  readonly embedder: Embedder | undefined;
}

export function openSearch(parts: Omit<SearchParts & EmbedderParts, "vectors" | "model">): OpenSearch {
  const model = parts.models.embeddingModel;
  const vectors = model ? new ModelVectors({ ...parts, model }) : WITHOUT_MODEL;
  const embedder = model ? new Embedder({ ...parts, model }) : undefined;
  return { search: new Search({ ...parts, vectors }), vectors, embedder };
}
