import { type ChatMessage, tool } from "tenon-sdk";
import { fields, record, TEXT, text } from "../schemas.js";
import { modelsOf, USAGE, usageOf } from "./models.js";

export const prompt = tool({
  title: "AI Prompt",
  description:
    "Ask the configured language model anything, and get its answer as text. " +
    "For an answer that must be structured, use ai.extract_json.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      prompt: text("The question or instruction"),
      system_prompt: text("How the model is to behave"),
      temperature: { type: "number", minimum: 0, maximum: 2 },
      max_tokens: { type: "integer", minimum: 1, maximum: 10_000_000 },
    },
    ["prompt"],
  ),
  output: record({
    text: TEXT,
    model: TEXT,
    finish_reason: { ...TEXT, description: '"length" means that the answer was cut short' },
    usage: USAGE,
  }),
  async run({ prompt, system_prompt, temperature, max_tokens }, context) {
    const messages: ChatMessage[] = [{ role: "user", content: prompt }];
    if (system_prompt) messages.unshift({ role: "system", content: system_prompt });
    const answer = await modelsOf(context, "chat_model").chat(messages, {
      temperature,
      maxTokens: max_tokens,
    });
    return {
      text: answer.content,
      model: answer.model,
      finish_reason: answer.finishReason,
      usage: usageOf(answer),
    };
  },
});
