import { timestampMs } from "@bufbuild/protobuf/wkt";
import { memoryTerms } from "../../store/terms/items.js";
import type { TextDocument } from "../../store/text-index.js";
import type { NewMemory } from "./memory-table.js";

/** Returns the memories as the search index holds them. */
export async function toDocuments(entries: readonly NewMemory[]): Promise<TextDocument[]> {
  const terms = await memoryTerms(entries);
  return entries.map(({ id, source, createdAtMs, record }, index) => ({
    itemId: id,
    source,
    kind: record.kind.case ?? "",
    context: record.context,
    // Ids are in the order of writing, and an export keeps them.
    thread: record.thread ? { name: record.thread, order: id } : undefined,
    occurredAtMs: record.occurredAt ? timestampMs(record.occurredAt) : createdAtMs,
    shared: record.kind.case === "relationship",
    terms: terms[index] ?? "",
  }));
}
