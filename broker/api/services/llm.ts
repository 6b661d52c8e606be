import { create } from "@bufbuild/protobuf";
import { type ChatRequest, ChatRequestSchema, LlmService } from "#gen/llm";
import type { Models } from "../../models/models.js";
import type { QueuedChats } from "../../models/queued-chats.js";
import { type Implementation, implement, type RpcContext } from "../service.js";

export function llmService(models: Models, queued: QueuedChats): Implementation {
  return implement(LlmService, {
    chat: {
      needs: "llm",
      run: (request, context) => models.chat(context, inContext(request, context), context.signal),
    },
    queueChat: {
      needs: "llm",
      async run({ chat = create(ChatRequestSchema), operationName: name, priority }, context) {
        return { operationId: await queued.queue(context, inContext(chat, context), { name, priority }) };
      },
    },
    waitChat: {
      needs: "llm",
      run: ({ operationId }, context) => queued.wait(context, operationId, context.signal),
    },
    embed: {
      needs: "llm",
      async run({ texts }, context) {
        const { vectors, model, usage } = await models.embed(context, texts, context.signal);
        return { embeddings: vectors.map((values) => ({ values })), model, usage };
      },
    },
  });
}

function inContext(request: ChatRequest, { call }: RpcContext): ChatRequest {
  return { ...request, thinkingMode: request.thinkingMode ?? call?.thinkingMode };
}
