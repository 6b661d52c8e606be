import { tool } from "tenon-sdk";
import { fields, listOf } from "../schemas.js";
import { CORPORA, HITS, LIMIT, QUERY } from "../search/hits.js";
import { modelsOf } from "./models.js";

export const vectorSearch = tool({
  title: "Vector Search",
  description:
    "Find the memories, graph nodes and document passages nearest in meaning to a text or an embedding, " +
    "even where they share no word with it. It needs an embedding model; search.query works without one.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      query: {
        anyOf: [
          QUERY,
          { ...listOf({ type: "number" }), minItems: 1, description: "From ai.generate_embedding" },
        ],
      },
      corpora: CORPORA,
      limit: LIMIT,
    },
    ["query"],
  ),
  output: HITS,
  async run({ query, ...options }, context) {
    modelsOf(context, "embedding_model");
    return { hits: await context.search.vector(query, options) };
  },
});
