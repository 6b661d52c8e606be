import { tool } from "tenon-sdk";
import { fields, listOf, record, TEXT, TEXTS, text } from "../schemas.js";
import { LIMIT, QUERY } from "../search/hits.js";

export const search = tool({
  title: "Search Memory",
  description:
    "Recall the stored memories that best match some words or a question. " +
    "To search imported documents and the graph as well, use search.query.",
  readOnly: true,
  idempotent: true,
  input: fields(
    {
      query: QUERY,
      kinds: listOf({
        type: "string",
        enum: ["episode", "belief", "value", "goal", "note", "relationship", "raw"],
      }),
      context: text("Only memories with this label"),
      limit: LIMIT,
    },
    ["query"],
  ),
  output: record({
    memories: listOf(
      record({
        id: TEXT,
        kind: TEXT,
        content: TEXT,
        score: { type: "number" },
        source: TEXT,
        tags: TEXTS,
        created_at: TEXT,
      }),
    ),
  }),
  async run({ query, kinds, ...options }, context) {
    const matches = await context.search(query, { ...options, recordTypes: kinds });
    return {
      memories: matches.map(({ memory: { id, kind, source, tags, createdAt }, content, score }) => ({
        id,
        kind,
        content,
        score,
        source,
        tags,
        created_at: createdAt.toISOString(),
      })),
    };
  },
});
