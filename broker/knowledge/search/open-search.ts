import { Embedder, type EmbedderParts } from "./embedder.js";
import { ModelVectors } from "./model-vectors.js";
import { type QueryVectors, WITHOUT_MODEL } from "./query-vectors.js";
import { Search, type SearchParts } from "./search.js";
import { Spaces } from "./spaces.js";

export interface OpenSearch {
  readonly search: Search;
  readonly vectors: QueryVectors;
  /** Running, where an embedding model is configured. Stop it before the models and the store. */
  readonly embedder: Embedder | undefined;
}

export async function openSearch(
  parts: Omit<SearchParts & EmbedderParts, "vectors" | "model" | "spaces">,
): Promise<OpenSearch> {
  const model = parts.models.embeddingModel;
  const withModel = model && { ...parts, model, spaces: await Spaces.open(parts.store, model) };
  const vectors = withModel ? new ModelVectors(withModel) : WITHOUT_MODEL;
  const embedder = withModel ? new Embedder(withModel) : undefined;
  return { search: new Search({ ...parts, vectors }), vectors, embedder };
}
