import { Code, TenonError } from "../errors.js";
import { type ChatResponse, LlmService, type TokenUsage } from "../gen/tenon/v1/llm_pb.js";
import type { JsonObject } from "../json.js";
import { parseJson } from "../json-parse.js";
import type { Stub } from "../wire/channel.js";
import { type Plain, plain } from "./plain.js";
import { jsonOf, type Scope, type WaitOptions } from "./scope.js";

export interface ChatMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

/** A text alone is one message from the user. */
type Prompt = string | ChatMessage[];

export interface ChatOptions {
  temperature?: number;
  maxTokens?: number;
  /** The reasoning effort. By default, that of the call being handled. */
  thinkingMode?: string;
  /** A JSON Schema. With one, the content is a JSON object that the broker has checked against it. */
  schema?: object;
}

export type ChatResult = Plain<ChatResponse>;

export interface Embeddings {
  /** In the order of the texts. */
  vectors: number[][];
  model: string;
  usage?: Plain<TokenUsage>;
}

/** The broker's models. It holds the key. */
export class Llm {
  readonly #scope: Scope;
  readonly #stub: Stub<typeof LlmService>;

  /** @internal */
  constructor(scope: Scope) {
    this.#scope = scope;
    this.#stub = scope.stub(LlmService);
  }

  async chat(prompt: Prompt, options: ChatOptions & WaitOptions = {}): Promise<ChatResult> {
    return plain(await this.#stub.chat(chatRequest(prompt, options), this.#scope.rpc(options)));
  }

  /** The model's answer as an object that fits the JSON Schema. */
  async json<Answer = JsonObject>(
    prompt: Prompt,
    schema: object,
    options: Omit<ChatOptions, "schema"> & WaitOptions = {},
  ): Promise<Answer> {
    return parseJson((await this.chat(prompt, { ...options, schema })).content);
  }

  async embed(texts: string[], options: WaitOptions = {}): Promise<Embeddings> {
    const { embeddings, model, usage } = plain(await this.#stub.embed({ texts }, this.#scope.rpc(options)));
    return { vectors: embeddings.map(({ values }) => values), model, usage };
  }

  /** Queues a chat, and gives the id of its operation. A higher priority runs first. */
  async queueOperation(
    taskType: "chat",
    operationName: string,
    prompt: Prompt,
    options: ChatOptions & { priority?: number } = {},
  ): Promise<string> {
    if (taskType !== "chat") {
      throw new TenonError(Code.InvalidArgument, `The only task type is "chat", not "${taskType}"`);
    }
    const request = { chat: chatRequest(prompt, options), operationName, priority: options.priority };
    return (await this.#stub.queueChat(request, this.#scope.rpc())).operationId;
  }

  /** Answers when the queued chat has, or fails as it did. */
  async waitForResult(operationId: string, options: WaitOptions = {}): Promise<ChatResult> {
    return plain(await this.#stub.waitChat({ operationId }, this.#scope.rpc(options)));
  }
}

function chatRequest(prompt: Prompt, { temperature, maxTokens, thinkingMode, schema }: ChatOptions) {
  const messages = typeof prompt === "string" ? [{ role: "user", content: prompt }] : prompt;
  return { messages, temperature, maxTokens, thinkingMode, schemaJson: jsonOf(schema) };
}
