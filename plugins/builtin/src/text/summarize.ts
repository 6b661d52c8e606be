import { tool } from "tenon-sdk";
import { modelsOf } from "../ai/models.js";
import { fields, record, TEXT, text } from "../schemas.js";

export const summarize = tool({
  title: "Text Summarizer",
  description: "Summarize a text in a few sentences, with the configured language model.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      text: text("The text to summarize"),
      max_sentences: {
        type: "integer",
        minimum: 1,
        maximum: 100,
        default: 3,
        description: "The most sentences to ask for",
      },
    },
    ["text"],
  ),
  output: record({ summary: TEXT, model: TEXT }),
  async run({ text, max_sentences }, context) {
    const length = max_sentences === 1 ? "one sentence" : `at most ${max_sentences} sentences`;
    const { content, model } = await modelsOf(context, "chat_model").chat([
      {
        role: "system",
        content: `Summarize the user's text in ${length}, in its own language. Answer with the summary alone.`,
      },
      { role: "user", content: text },
    ]);
    return { summary: content.trim(), model };
  },
});
