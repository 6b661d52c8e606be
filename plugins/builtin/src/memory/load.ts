import { tool } from "tenon-sdk";
import { fields, listOf, record, TEXT, TEXTS } from "../schemas.js";

export const load = tool({
  title: "Load Working Memory",
  description:
    "Get the most useful values, goals, beliefs and recent memories as one text that fits a budget of tokens. " +
    "Use it at the start of a task; to look for something in particular, use memory.search.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      budget: { type: "integer", minimum: 200, maximum: 500_000, default: 8000, description: "In tokens" },
      format: { type: "string", enum: ["markdown", "json"], default: "markdown" },
    },
    [],
  ),
  output: record({
    text: TEXT,
    used_tokens: { type: "integer" },
    more: { ...TEXTS, description: "The groups that have more memories than fit" },
    missing_parts: listOf(record({ plugin: TEXT, reason: TEXT, message: TEXT })),
  }),
  async run(options, context) {
    const { text, usedTokens, more, missingParts } = await context.load(options);
    return { text, used_tokens: usedTokens, more, missing_parts: missingParts };
  },
});
