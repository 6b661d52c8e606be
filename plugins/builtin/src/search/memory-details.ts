import type { Memory } from "tenon-sdk";
import { listOf, record, TEXT, TEXTS } from "../schemas.js";

/** What a search says of a memory besides its text. A model reads it, so a key with nothing to say is left out. */
export const DETAILS = {
  derived_from: TEXTS,
  thread: TEXT,
  occurred_at: TEXT,
  suspect: { type: "boolean", description: "It may rest on a distrusted source" },
  corrections: {
    ...listOf(record({ id: TEXT, content: TEXT, source: TEXT })),
    description: "Memories that dispute this one",
  },
} as const;

export const COUNT = {
  type: "integer",
  description: "How many identical memories there are, if several",
} as const;
export const SIMILARITY = { type: "number", description: "Cosine similarity to the query" } as const;

export type Details = {
  derived_from?: string[];
  thread?: string;
  occurred_at?: string;
  suspect?: boolean;
  corrections?: { id: string; content: string; source: string }[];
};

export function detailsOf(
  { derivedFrom, thread, occurredAt, suspect }: Memory,
  corrections: readonly Memory[],
): Details {
  return {
    ...(derivedFrom.length > 0 && { derived_from: derivedFrom }),
    ...(thread !== undefined && { thread }),
    ...(occurredAt && { occurred_at: occurredAt.toISOString() }),
    ...(suspect && { suspect }),
    ...(corrections.length > 0 && {
      corrections: corrections.map((it) => ({ id: it.id, content: mainText(it), source: it.source })),
    }),
  };
}

/** Further digits would cost tokens and tell a model nothing. */
export function roundedSimilarity(similarity: number | undefined): { similarity?: number } {
  return similarity === undefined ? {} : { similarity: Number(similarity.toFixed(3)) };
}

/** The text that a search would give as the memory's content. */
function mainText(memory: Memory): string {
  const join = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(": ");
  switch (memory.kind) {
    case "episode":
      return join(memory.objective, memory.outcome);
    case "belief":
      return memory.statement;
    case "value":
      return join(memory.name, memory.statement);
    case "goal":
      return join(memory.title, memory.description);
    case "relationship":
      return join(memory.otherEntityId, memory.notes);
    default:
      return memory.content;
  }
}
