import { create } from "@bufbuild/protobuf";
import { type ChatRequest, ChatRequestSchema, LlmService } from "#gen/llm";
import type { Models } from "../../models/models.js";
import type { QueuedChats } from "../../models/queued-chats.js";
import type { Caller } from "../../policy/access/caller.js";
import { type Implementation, implement } from "../service.js";

export function llmService(models: Models, queued: QueuedChats): Implementation {
  return implement(LlmService, {
    chat: (request, { caller, signal }) => models.chat(caller, withThinkingMode(request, caller), signal),
    async queueChat({ chat = create(ChatRequestSchema), operationName: name, priority }, { caller }) {
      return { operationId: await queued.queue(caller, withThinkingMode(chat, caller), { name, priority }) };
    },
    waitChat: ({ operationId }, { caller, signal }) => queued.wait(caller, operationId, signal),
    async embed({ texts }, { caller, signal }) {
      const { vectors, model, usage } = await models.embed(caller, texts, signal);
      return { embeddings: vectors.map((values) => ({ values })), model, usage };
    },
  });
}

function withThinkingMode(request: ChatRequest, caller: Caller): ChatRequest {
  return { ...request, thinkingMode: request.thinkingMode ?? caller.thinkingMode };
}
