import type { Memory, SearchHit, ToolContext } from "tenon-sdk";
import { listOf, record, TEXT, text } from "../schemas.js";
import { COUNT, DETAILS, type Details, detailsOf, roundedSimilarity, SIMILARITY } from "./memory-details.js";

export const QUERY = text("Plain words or a question");
export const LIMIT = { type: "integer", minimum: 1, maximum: 100, default: 10 } as const;

export const CORPORA = {
  ...listOf({ type: "string", enum: ["memories", "nodes", "chunks"] }),
  description: "Where to look; chunks are the passages of imported documents. By default, everywhere",
} as const;

export const HITS = record({
  hits: {
    ...listOf(
      record(
        {
          corpus: TEXT,
          id: TEXT,
          content: TEXT,
          score: { type: "number" },
          source: TEXT,
          metadata: { type: "object" },
        },
        { similarity: SIMILARITY, count: COUNT, ...DETAILS },
      ),
    ),
    description: "Best first",
  },
});

/** Each costs a request, and anyone who may write can dispute a memory any number of times. */
const MAX_CORRECTIONS = 5;

type Hit = Omit<SearchHit, "metadataJson"> & Details & { count?: number };

/** A hit holds only a memory's text, so the rest is read from the memory itself. */
export function describeHits(hits: readonly SearchHit[], context: ToolContext): Promise<Hit[]> {
  return Promise.all(
    hits.map(async ({ similarity, ...hit }) => {
      const shown = { ...hit, ...roundedSimilarity(similarity) };
      if (hit.corpus !== "memories") return shown;
      // The details tell of suspicion and disputes, so the metadata need not repeat them.
      const { count, suspect: _suspect, disputed_by: _disputedBy, ...metadata } = hit.metadata;
      const details = await readDetails(hit.id, context);
      return { ...shown, metadata, ...(typeof count === "number" && { count }), ...details };
    }),
  );
}

async function readDetails(id: string, context: ToolContext): Promise<Details> {
  const memory = await context.getMemory(id);
  // It may have been forgotten since the search.
  if (!memory) return {};
  const latest = memory.disputedBy.toSorted().slice(-MAX_CORRECTIONS);
  const found = await Promise.all(latest.map((correction) => context.getMemory(correction)));
  const corrections = found.filter((it): it is Memory => it !== undefined);
  return detailsOf(memory, corrections);
}
