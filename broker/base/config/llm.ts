import { brokerError } from "../errors.js";
import { durationMs } from "./formats.js";
import { isHubName, KNOWN_FLOORS, type LocalModel, localModel } from "./local-models.js";
import { SECRET_SCHEMA, type SecretReference } from "./secrets.js";

/** The `llm` section of config.yaml. */
export interface LlmSection {
  base_url?: string;
  api_key?: SecretReference;
  chat_model?: string;
  context_tokens?: number;
  embedding_model?: string;
  local_embedding_model?: string;
  min_similarity?: number;
  embedding_query_prefix?: string;
  embedding_document_prefix?: string;
  embedding_base_url?: string;
  embedding_api_key?: SecretReference;
  embedding_batch_size?: number;
  max_tokens_field?: MaxTokensField;
  timeout?: string;
  concurrency?: number;
  retries?: number;
}

const MAX_TOKENS_FIELDS = ["max_tokens", "max_completion_tokens"] as const;

type MaxTokensField = (typeof MAX_TOKENS_FIELDS)[number];

export const LLM_SCHEMA = {
  type: "object",
  additionalProperties: false,
  dependencies: { chat_model: ["base_url"], embedding_model: ["base_url"] },
  properties: {
    base_url: { type: "string", format: "base-url" },
    api_key: SECRET_SCHEMA,
    chat_model: { type: "string", minLength: 1 },
    context_tokens: { type: "integer", minimum: 256, maximum: 2 ** 31 - 1 },
    embedding_model: { type: "string", minLength: 1 },
    local_embedding_model: { type: "string", minLength: 1 },
    min_similarity: { type: "number", minimum: 0, maximum: 1 },
    embedding_query_prefix: { type: "string", maxLength: 1000 },
    embedding_document_prefix: { type: "string", maxLength: 1000 },
    embedding_base_url: { type: "string", format: "base-url" },
    embedding_api_key: SECRET_SCHEMA,
    embedding_batch_size: { type: "integer", minimum: 1, maximum: 2048 },
    max_tokens_field: { type: "string", enum: MAX_TOKENS_FIELDS },
    timeout: { type: "string", format: "duration" },
    concurrency: { type: "integer", minimum: 1, maximum: 1024 },
    retries: { type: "integer", minimum: 0, maximum: 20 },
  } satisfies Record<keyof LlmSection, object>,
};

/** One model, and where it is served. */
export interface ModelEndpoint {
  readonly model: string;
  readonly baseUrl: string;
  readonly apiKey: SecretReference | undefined;
  /** The config keys behind the above, for messages. */
  readonly keys: { readonly model: string; readonly baseUrl: string; readonly apiKey: string };
}

/** What search puts before a text, for an embedding model that was trained to tell the two kinds apart. */
export interface EmbeddingPrefixes {
  readonly query: string;
  readonly document: string;
}

export interface LlmSettings {
  readonly chat: ModelEndpoint | undefined;
  readonly embedding: ModelEndpoint | undefined;
  /** It runs on this machine, in place of `embedding`. */
  readonly localEmbedding: LocalModel | undefined;
  /** Search by vector leaves out what is less similar than this. */
  readonly minSimilarity: number;
  readonly contextTokens: number | undefined;
  readonly embeddingPrefixes: EmbeddingPrefixes;
  readonly embeddingBatchSize: number;
  readonly maxTokensField: MaxTokensField;
  readonly timeoutMs: number;
  readonly concurrency: number;
  readonly retries: number;
}

/** What a checked section sets, and the defaults for the rest. `absolute` resolves a key's file. */
export function resolveLlm(
  section: LlmSection = {},
  absolute: (path: string) => string,
  cacheDir: string,
): LlmSettings {
  const endpoint = (
    modelKey: "chat_model" | "embedding_model",
    urlKey: "base_url" | "embedding_base_url",
    secretKey: "api_key" | "embedding_api_key",
  ): ModelEndpoint | undefined => {
    const { [modelKey]: model, [urlKey]: baseUrl, [secretKey]: secret } = section;
    if (model === undefined || baseUrl === undefined) return undefined;
    return {
      model,
      baseUrl,
      apiKey: secret && "file" in secret ? { file: absolute(secret.file) } : secret,
      keys: { model: `llm.${modelKey}`, baseUrl: `llm.${urlKey}`, apiKey: `llm.${secretKey}` },
    };
  };
  const local = section.local_embedding_model;
  if (local !== undefined && section.embedding_model !== undefined)
    throw brokerError(
      "INVALID_CONFIG",
      "config.yaml has both llm.embedding_model and llm.local_embedding_model. Keep one",
    );
  // One server's key is never sent to another.
  const isElsewhere = (section.embedding_base_url ?? section.base_url) !== section.base_url;
  return {
    chat: endpoint("chat_model", "base_url", "api_key"),
    embedding: endpoint(
      "embedding_model",
      isElsewhere ? "embedding_base_url" : "base_url",
      isElsewhere || section.embedding_api_key ? "embedding_api_key" : "api_key",
    ),
    localEmbedding:
      local === undefined ? undefined : localModel(isHubName(local) ? local : absolute(local), cacheDir),
    minSimilarity: section.min_similarity ?? KNOWN_FLOORS.get(local) ?? 0,
    contextTokens: section.context_tokens,
    embeddingPrefixes: {
      query: section.embedding_query_prefix ?? "",
      document: section.embedding_document_prefix ?? "",
    },
    embeddingBatchSize: section.embedding_batch_size ?? 64,
    maxTokensField: section.max_tokens_field ?? "max_tokens",
    timeoutMs: durationMs(section.timeout ?? "2m"),
    concurrency: section.concurrency ?? 4,
    retries: section.retries ?? 2,
  };
}
