import { tool } from "tenon-sdk";
import { fields } from "../schemas.js";
import { CORPORA, describeHits, HITS, LIMIT, QUERY } from "./hits.js";
import { OCCURRENCE, occurrenceOf } from "./occurrence.js";

export const query = tool({
  title: "Search",
  description:
    "Search memories, graph nodes and imported documents at once, and get the best passages. " +
    "It matches words, and meaning too when an embedding model is configured.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      query: QUERY,
      mode: {
        type: "string",
        enum: ["hybrid", "keyword", "vector"],
        default: "hybrid",
        description: "Without an embedding model, hybrid goes by keywords alone and vector fails",
      },
      corpora: CORPORA,
      limit: LIMIT,
      ...OCCURRENCE,
    },
    ["query"],
  ),
  output: HITS,
  async run({ query, mode, corpora, limit, ...occurrence }, context) {
    const hits = await context.search[mode](query, { corpora, limit, ...occurrenceOf(occurrence) });
    return { hits: await describeHits(hits, context) };
  },
});
