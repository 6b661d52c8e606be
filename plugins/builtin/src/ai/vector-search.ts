import { tool } from "tenon-sdk";
import { fields, listOf } from "../schemas.js";
import { CORPORA, describeHits, HITS, LIMIT, QUERY } from "../search/hits.js";
import { OCCURRENCE, occurrenceOf } from "../search/occurrence.js";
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
      ...OCCURRENCE,
    },
    ["query"],
  ),
  output: HITS,
  async run({ query, corpora, limit, ...occurrence }, context) {
    modelsOf(context, "embedding_model");
    const hits = await context.search.vector(query, { corpora, limit, ...occurrenceOf(occurrence) });
    return { hits: await describeHits(hits, context) };
  },
});
