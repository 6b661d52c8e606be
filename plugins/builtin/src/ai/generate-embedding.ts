import { tool } from "tenon-sdk";
import { fields, listOf, record, TEXT, text } from "../schemas.js";
import { modelsOf } from "./models.js";

export const generateEmbedding = tool({
  title: "Generate Embedding",
  description:
    "Turn a text into a vector of numbers with the configured embedding model. Nothing is stored. " +
    "To find things by meaning, use ai.vector_search instead.",
  readOnly: true,
  idempotent: true,
  input: fields({ text: text("The text to embed") }, ["text"]),
  output: record({ embedding: listOf({ type: "number" }), dimensions: { type: "integer" }, model: TEXT }),
  async run({ text }, context) {
    const { vectors, model } = await modelsOf(context, "embedding_model").embed([text]);
    const [embedding = []] = vectors;
    return { embedding, dimensions: embedding.length, model };
  },
});
