import { listOf, record, TEXT, text } from "../schemas.js";

export const QUERY = text("Plain words or a question");
export const LIMIT = { type: "integer", minimum: 1, maximum: 100, default: 10 } as const;

export const CORPORA = {
  ...listOf({ type: "string", enum: ["memories", "nodes", "chunks"] }),
  description: "Where to look; chunks are the passages of imported documents. By default, everywhere",
} as const;

export const HITS = record({
  hits: {
    ...listOf(
      record({
        corpus: TEXT,
        id: TEXT,
        content: TEXT,
        score: { type: "number" },
        source: TEXT,
        metadata: { type: "object" },
      }),
    ),
    description: "Best first",
  },
});
