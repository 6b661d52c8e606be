import { tool } from "tenon-sdk";
import { fields, listOf, record, TEXT, TEXTS, text } from "../schemas.js";
import { LIMIT, QUERY } from "../search/hits.js";
import { COUNT, DETAILS, detailsOf, roundedSimilarity, SIMILARITY } from "../search/memory-details.js";
import { OCCURRENCE, occurrenceOf } from "../search/occurrence.js";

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
      ...OCCURRENCE,
    },
    ["query"],
  ),
  output: record({
    memories: listOf(
      record(
        {
          id: TEXT,
          kind: TEXT,
          content: TEXT,
          score: { type: "number" },
          source: TEXT,
          tags: TEXTS,
          created_at: TEXT,
        },
        {
          similarity: SIMILARITY,
          count: COUNT,
          ...DETAILS,
        },
      ),
    ),
  }),
  async run({ query, kinds, context: label, limit, ...occurrence }, context) {
    const options = { recordTypes: kinds, context: label, limit, ...occurrenceOf(occurrence) };
    const matches = await context.search(query, options);
    return {
      memories: matches.map(({ memory, content, score, similarity, count, corrections }) => ({
        id: memory.id,
        kind: memory.kind,
        content,
        score,
        source: memory.source,
        tags: memory.tags,
        created_at: memory.createdAt.toISOString(),
        ...roundedSimilarity(similarity),
        ...(count > 1 && { count }),
        ...detailsOf(memory, corrections),
      })),
    };
  },
});
