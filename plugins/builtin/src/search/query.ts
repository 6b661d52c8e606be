import { tool } from "tenon-sdk";
import { fields } from "../schemas.js";
import { CORPORA, HITS, LIMIT, QUERY } from "./hits.js";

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
    },
    ["query"],
  ),
  output: HITS,
  run: async ({ query, mode, ...options }, { search }) => ({ hits: await search[mode](query, options) }),
});
