import type { ModelEndpoint } from "../base/config/llm.js";
import { valueAt } from "../base/json/values.js";
import { badResponse } from "./errors.js";

// These functions read what a model server sent, which may be anything.

export interface Usage {
  readonly promptTokens: number;
  readonly completionTokens: number;
  readonly totalTokens: number;
}

export interface ChatAnswer {
  readonly content: string;
  readonly model: string;
  readonly finishReason: string;
  readonly usage: Usage;
}

export const NO_USAGE: Usage = { promptTokens: 0, completionTokens: 0, totalTokens: 0 };

const MAX_TOKENS = 2 ** 31 - 1;

/** A count that the server leaves out is zero. */
export function readUsage(body: unknown): Usage {
  const count = (key: string): number => {
    const value = valueAt(body, ["usage", key]);
    return typeof value === "number" && value > 0 && value <= MAX_TOKENS ? Math.round(value) : 0;
  };
  const [promptTokens, completionTokens] = [count("prompt_tokens"), count("completion_tokens")];
  return {
    promptTokens,
    completionTokens,
    totalTokens: count("total_tokens") || promptTokens + completionTokens,
  };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    promptTokens: a.promptTokens + b.promptTokens,
    completionTokens: a.completionTokens + b.completionTokens,
    totalTokens: a.totalTokens + b.totalTokens,
  };
}

export function readChat(body: unknown, endpoint: ModelEndpoint): ChatAnswer {
  const choices = valueAt(body, ["choices"]);
  const choice: unknown = Array.isArray(choices) ? choices[0] : undefined;
  const finishReason = textOr(valueAt(choice, ["finish_reason"]), "");
  const content = valueAt(choice, ["message", "content"]);
  const refusal = textOr(valueAt(choice, ["message", "refusal"]), "");
  // A model that thought until its tokens ran out, or was filtered, has no content, and says why.
  const endedEarly = finishReason === "length" || finishReason === "content_filter";
  if (typeof content !== "string" && !refusal && !endedEarly) {
    throw badResponse(endpoint, "an answer with no text in choices[0].message.content");
  }
  return {
    content: refusal || textOr(content, ""),
    model: textOr(valueAt(body, ["model"]), endpoint.model),
    finishReason: refusal ? "refusal" : finishReason,
    usage: readUsage(body),
  };
}

/** Returns the vectors in the order of the texts, whatever their order in the answer. */
export function readVectors(body: unknown, count: number, endpoint: ModelEndpoint): number[][] {
  const data = valueAt(body, ["data"]);
  if (!Array.isArray(data)) throw badResponse(endpoint, "an answer with no list of embeddings in data");
  if (data.length !== count) throw badResponse(endpoint, `${data.length} embeddings for ${count} texts`);
  const byIndex = new Map(
    data.map((item, position) => [valueAt(item, ["index"]) ?? position, valueAt(item, ["embedding"])]),
  );
  return data.map((_, index) => {
    const vector = byIndex.get(index);
    if (isVector(vector)) return Array.from(vector);
    throw badResponse(endpoint, `no list of numbers as the embedding at index ${index}`);
  });
}

function isVector(value: unknown): value is Float64Array {
  return value instanceof Float64Array && value.every((component) => Number.isFinite(Math.fround(component)));
}

function textOr(value: unknown, otherwise: string): string {
  return typeof value === "string" && value !== "" ? value : otherwise;
}
