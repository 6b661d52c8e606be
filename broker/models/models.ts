import { create } from "@bufbuild/protobuf";
import type { Logger } from "pino";
import { type ModelStatus, ModelStatusSchema } from "#gen/admin";
import type { Limits } from "../base/config/limits.js";
import type { EmbeddingPrefixes, LlmSettings, ModelEndpoint } from "../base/config/llm.js";
import type { LocalModel } from "../base/config/local-models.js";
import { fieldChecker } from "../base/schemas/fields.js";
import type { Schema } from "../base/schemas/schema.js";
import type { WorkerPool } from "../base/workers/pool.js";
import type { RunTask } from "../base/workers/task.js";
import type { Caller } from "../policy/access/caller.js";
import type { Store } from "../store/store.js";
import {
  addUsage,
  type ChatAnswer,
  NO_USAGE,
  readChat,
  readUsage,
  readVectors,
  type Usage,
} from "./answers.js";
import { type Chat, chatBody, checkChat, checkedJson, withSchemaInPrompt } from "./chat-request.js";
import { checkFits, checkWasRead } from "./context-window.js";
import { badResponse, notConfigured } from "./errors.js";
import { ModelProcess } from "./local/model-process.js";
import type { Send, Transport } from "./transport.js";
import { listUsage, recordUsage } from "./usage.js";

interface Embeddings {
  /** They are in the order of the texts, and all of one length. */
  readonly vectors: number[][];
  /** The model's name in config.yaml. */
  readonly model: string;
  readonly usage: Usage;
}

interface Deps {
  /** It is asked at each use, and may have changed. */
  readonly settings: LlmSettings;
  readonly limits: Limits;
  readonly workers: WorkerPool;
  readonly store: Store;
  readonly log: Logger;
}

const checkEmbed = fieldChecker<{ texts: readonly string[] }>({
  texts: { maxItems: 2048, items: { minLength: 1 } },
});

/** Who is charged for the broker's own work, such as indexing. */
const BROKER = "broker";

/** The configured models. Callers check the permission "llm". */
export class Models {
  readonly #deps: Deps;
  #transport: Promise<Transport> | undefined;
  #local: ModelProcess | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  get chatModel(): string | undefined {
    return this.#deps.settings.chat?.model;
  }

  get embeddingModel(): string | undefined {
    const { embedding, localEmbedding } = this.#deps.settings;
    return (localEmbedding ?? embedding)?.model;
  }

  get minSimilarity(): number {
    return this.#deps.settings.minSimilarity;
  }

  get embeddingPrefixes(): EmbeddingPrefixes {
    return this.#deps.settings.embeddingPrefixes;
  }

  get concurrency(): number {
    return this.#deps.settings.concurrency;
  }

  get isConfigured(): boolean {
    return this.chatModel !== undefined || this.embeddingModel !== undefined;
  }

  /** Throws what `chat` would throw before sending anything, here or on the broker that has the model. */
  async check(
    { principal }: Caller,
    chat: Chat,
    { runsElsewhere }: { runsElsewhere: boolean },
  ): Promise<void> {
    if (!this.chatModel && !runsElsewhere) throw notConfigured("chat_model");
    await this.#prepare(chat, this.#deps.workers.for(principal.id));
  }

  async chat(caller: Caller, asked: Chat, signal: AbortSignal): Promise<ChatAnswer> {
    const { settings, limits, workers, log } = this.#deps;
    const endpoint = settings.chat;
    if (!endpoint) throw notConfigured("chat_model");
    const run = workers.for(caller.principal.id, signal);
    const { chat, schema } = await this.#prepare(asked, run);
    const body = chatBody(chat, schema, endpoint.model, settings);
    const headers = { "content-type": "application/json" };
    const send: Send = (client, options) => client.post("/chat/completions", { ...options, body, headers });
    const answer = readChat(await this.#request(caller, endpoint, send, signal), endpoint);
    const { promptTokens } = answer.usage;
    if (!(await checkWasRead(chat, promptTokens, run)))
      log.warn({ principal: caller.principal.id, promptTokens }, "model_dropped_earlier_messages");
    return schema
      ? { ...answer, content: await checkedJson(answer, schema, limits.maxJsonDepth, run) }
      : answer;
  }

  /** Without a caller it is the broker's own work, which lets other requests go first. */
  async embed(
    caller: Caller | undefined,
    texts: readonly string[],
    signal: AbortSignal,
  ): Promise<Embeddings> {
    const { embedding: endpoint, localEmbedding, embeddingBatchSize } = this.#deps.settings;
    if (localEmbedding) return this.#embedLocally(localEmbedding, caller, texts, signal);
    if (!endpoint) throw notConfigured("embedding_model");
    checkEmbed({ texts });
    const { model } = endpoint;
    const vectors: number[][] = [];
    let usage = NO_USAGE;
    for (let start = 0; start < texts.length; start += embeddingBatchSize) {
      const input = texts.slice(start, start + embeddingBatchSize);
      const send: Send = (client, options) =>
        client.embeddings.create({ model, input, encoding_format: "float" }, options);
      const body = await this.#request(caller, endpoint, send, signal);
      vectors.push(...readVectors(body, input.length, endpoint));
      usage = addUsage(usage, readUsage(body));
    }
    if (vectors.some(({ length }) => length !== vectors[0]?.length)) {
      throw badResponse(endpoint, "embeddings of different lengths");
    }
    return { vectors, model, usage };
  }

  async status(): Promise<ModelStatus> {
    const { chatModel, embeddingModel } = this;
    return create(ModelStatusSchema, {
      chatModel,
      embeddingModel,
      usage: await listUsage(this.#deps.store),
    });
  }

  /** Call it when the embedding model has changed, to free the memory of one that ran here. */
  unloadLocalModel(): void {
    this.#local?.close();
    this.#local = undefined;
  }

  async close(): Promise<void> {
    this.unloadLocalModel();
    await (await this.#transport)?.close();
  }

  /** Each text takes a turn of its own, so that a long list holds up nobody. */
  async #embedLocally(
    local: LocalModel,
    caller: Caller | undefined,
    texts: readonly string[],
    signal: AbortSignal,
  ): Promise<Embeddings> {
    checkEmbed({ texts });
    this.#local ??= new ModelProcess(local);
    const runner = this.#local;
    const options = { priority: caller ? 1 : 0, timeoutMs: this.#deps.settings.timeoutMs, signal };
    const vectors: number[][] = [];
    let promptTokens = 0;
    for (const text of texts) {
      const { vector, tokens } = await runner.embed(text, options);
      vectors.push(vector);
      promptTokens += tokens;
    }
    const usage = { ...NO_USAGE, promptTokens, totalTokens: promptTokens };
    await this.#record(caller?.principal.id ?? BROKER, local.model, usage);
    return { vectors, model: local.model, usage };
  }

  /** Failing to record the usage must not lose an answer that was paid for. */
  async #record(principal: string, model: string, usage: Usage): Promise<void> {
    const { store, log } = this.#deps;
    await recordUsage(store, principal, model, usage).catch((err) =>
      log.warn({ err, principal }, "model_usage_not_recorded"),
    );
  }

  /** Gives the chat as it will be sent, and the schema of its answer. Throws if it cannot be sent. */
  async #prepare(asked: Chat, run: RunTask): Promise<{ chat: Chat; schema: Schema | undefined }> {
    const schema = await checkChat(asked, run);
    const chat = schema ? withSchemaInPrompt(asked, schema) : asked;
    await checkFits(chat, this.#deps.settings.contextTokens, run);
    return { chat, schema };
  }

  /** Usage is recorded before the answer is checked, since the tokens are spent either way. */
  async #request(
    caller: Caller | undefined,
    endpoint: ModelEndpoint,
    send: Send,
    signal: AbortSignal,
  ): Promise<unknown> {
    const { workers } = this.#deps;
    this.#transport ??= import("./transport.js").then(({ Transport }) => new Transport(this.#deps));
    const principal = caller?.principal.id ?? BROKER;
    const body = await (await this.#transport).request(endpoint, send, {
      signal,
      priority: caller ? 1 : 0,
      run: workers.for(principal, signal),
    });
    await this.#record(principal, endpoint.model, readUsage(body));
    return body;
  }
}
