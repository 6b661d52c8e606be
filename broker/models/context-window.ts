import { brokerError } from "../base/errors.js";
import { spend } from "../base/step-budget.js";
import { allowanceForLength, type RunTask, type Task } from "../base/workers/task.js";
import type { Chat } from "./chat-request.js";

// Ollama drops what does not fit its context window, and answers as if it had read everything. The API has no
// way to ask for a model's tokenizer, so these checks go by estimates.

interface TokenEstimate {
  /** Few tokenizers make fewer tokens of the text. */
  readonly low: number;
  /** Prose seldom makes more. */
  readonly high: number;
}

const MAX_ANSWER_RESERVE = 1024;
/** No window is this small, so a lower count is a placeholder, or leaves out what the server had cached. */
const MIN_CREDIBLE_TOKENS = 128;
/** A count under this share of the low estimate is no tokenizer's doing. */
const MIN_SHARE_READ = 0.75;

export const ESTIMATE_TOKENS: Task<string, TokenEstimate> = {
  at: ["models/context-window", "ESTIMATE_TOKENS"],
  run(text) {
    spend(text.length);
    let [words, letters, digits, marks, ideographs] = [0, 0, 0, 0, 0];
    let wasSpace = true;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      const isSpace = code <= 0x20;
      if (wasSpace && !isSpace) words++;
      wasSpace = isSpace;
      if (isSpace) continue;
      if (code >= 0x30 && code <= 0x39) digits++;
      else if ((code | 0x20) >= 0x61 && (code | 0x20) <= 0x7a) letters++;
      else if (code >= 0x3040) ideographs++;
      else marks++;
    }
    return {
      low: Math.floor(Math.max(words, letters / 8 + (digits + ideographs) / 3)),
      high: Math.ceil((words + marks) / 2 + letters / 4.5 + digits + ideographs),
    };
  },
  allowance: (text) => 1 + allowanceForLength(text.length),
  overLimit(limit) {
    throw brokerError("MODEL_CONTEXT_EXCEEDED", `The prompt is too long to be measured within ${limit}`);
  },
};

/** Throws if the messages would leave no room for an answer. The details tell a caller how far to split them. */
export async function checkFits(
  { messages, maxTokens = MAX_ANSWER_RESERVE }: Chat,
  contextTokens: number | undefined,
  run: RunTask,
): Promise<void> {
  if (contextTokens === undefined) return;
  const room = contextTokens - Math.min(maxTokens, MAX_ANSWER_RESERVE, Math.floor(contextTokens / 4));
  const { high } = await run(ESTIMATE_TOKENS, textOf(messages));
  if (high <= room) return;
  throw brokerError(
    "MODEL_CONTEXT_EXCEEDED",
    `The prompt has about ${high} tokens, and ${room} fit beside the answer (llm.context_tokens is ${contextTokens}). Shorten it, or give the model a larger context`,
    { detailsJson: JSON.stringify({ estimated_tokens: high, max_prompt_tokens: room }) },
  );
}

/**
 * Throws if the server's count shows that it cut the last message. Returns false if it counts too little of what
 * came before, which a long conversation can bear, and which some servers leave out because they had it cached.
 */
export async function checkWasRead({ messages }: Chat, promptTokens: number, run: RunTask): Promise<boolean> {
  if (promptTokens < MIN_CREDIBLE_TOKENS) return true;
  const leastOf = async (some: Chat["messages"]): Promise<number> =>
    (await run(ESTIMATE_TOKENS, textOf(some))).low;
  const sent = await leastOf(messages);
  if (promptTokens >= sent * MIN_SHARE_READ) return true;
  if (promptTokens >= (await leastOf(messages.slice(-1))) * MIN_SHARE_READ) return false;
  throw brokerError(
    "MODEL_CONTEXT_EXCEEDED",
    `The model server read only ${promptTokens} tokens of a prompt that has at least ${sent}, and dropped the rest. ` +
      "Set llm.context_tokens to the size of its context, so that text.summarize works in parts, or raise that size (OLLAMA_CONTEXT_LENGTH on Ollama)",
    { detailsJson: JSON.stringify({ estimated_tokens: sent, prompt_tokens: promptTokens }) },
  );
}

function textOf(messages: Chat["messages"]): string {
  return messages.map(({ content }) => content).join("\n");
}
