import { create, fromJsonString, toJsonString } from "@bufbuild/protobuf";
import { type ChatRequest, ChatRequestSchema, type ChatResponse, ChatResponseSchema } from "#gen/llm";
import { fromFailure } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import type { Operations, RunningOperation } from "../jobs/operations/operations.js";
import type { Caller } from "../policy/access/caller.js";
import type { Models } from "./models.js";

const KIND = "chat";
const AS_IN_THE_PROTO = { useProtoFieldName: true, alwaysEmitImplicit: true };

/** Chats as operations. The input is a ChatRequest as JSON, and the output a ChatResponse. */
export class QueuedChats {
  readonly #models: Models;
  readonly #operations: Operations;

  constructor(models: Models, operations: Operations) {
    this.#models = models;
    this.#operations = operations;
    operations.define(KIND, {
      concurrency: models.concurrency,
      unavailable: !models.chatModel,
      needs: "llm",
      resumable: true,
      run: (operation) => this.#run(operation),
    });
  }

  /** Call it when the models have changed. */
  offer(): void {
    this.#operations.offer(KIND, this.#models.chatModel !== undefined);
  }

  /** Returns the operation's id. */
  async queue(
    caller: Caller,
    chat: ChatRequest,
    { name, priority }: { name: string; priority: number },
  ): Promise<string> {
    await this.#models.check(caller, chat, { runsElsewhere: this.#operations.runsElsewhere(KIND) });
    const { id } = await this.#operations.queue(caller, {
      kind: KIND,
      name: name || "chat_completion",
      inputJson: toJsonString(ChatRequestSchema, chat, AS_IN_THE_PROTO),
      priority,
    });
    return id;
  }

  async wait(caller: Caller, id: string, signal: AbortSignal): Promise<ChatResponse> {
    // Other kinds are refused at once, since the permission "llm" covers only chats.
    const { failure, state, outputJson } = await this.#operations.watch(caller, id, signal, ({ kind }) => {
      if (kind === KIND) return;
      throw brokerError("NOT_A_CHAT", `The operation ${id} is not a chat`);
    });
    if (failure && state !== "succeeded") throw fromFailure(failure);
    return fromJsonString(ChatResponseSchema, outputJson);
  }

  async #run({ inputJson, caller, signal }: RunningOperation): Promise<string> {
    const answer = await this.#models.chat(caller, fromJsonString(ChatRequestSchema, inputJson), signal);
    return toJsonString(ChatResponseSchema, create(ChatResponseSchema, answer), AS_IN_THE_PROTO);
  }
}
