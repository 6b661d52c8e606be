import { type ChatResult, Code, type Llm, TenonError, type ToolContext } from "tenon-sdk";
import { record } from "../schemas.js";

const COUNT = { type: "integer" } as const;

export const USAGE = record({ prompt_tokens: COUNT, completion_tokens: COUNT, total_tokens: COUNT });

export function modelsOf({ llm }: ToolContext, key: "chat_model" | "embedding_model"): Llm {
  if (llm) return llm;
  const message = `This tool needs a model. Set llm.${key} and llm.base_url in config.yaml, then run "tenon reload"`;
  throw new TenonError(Code.FailedPrecondition, message);
}

export function usageOf({ usage }: Pick<ChatResult, "usage">): Record<keyof typeof USAGE.properties, number> {
  return {
    prompt_tokens: usage?.promptTokens ?? 0,
    completion_tokens: usage?.completionTokens ?? 0,
    total_tokens: usage?.totalTokens ?? 0,
  };
}
