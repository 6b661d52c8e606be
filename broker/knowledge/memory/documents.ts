import { timestampMs } from "@bufbuild/protobuf/wkt";
import { searchableText } from "../../base/memory-text.js";
import type { TextDocument } from "../../store/text-index.js";
import { documentTerms } from "../search/terms.js";
import type { NewMemory } from "./memory-table.js";

/** Returns the memories as the search index holds them. */
export async function toDocuments(entries: readonly NewMemory[]): Promise<TextDocument[]> {
  const terms = await documentTerms(entries.map(({ record }) => searchableText(record)));
  return entries.map(({ id, source, createdAtMs, record }, index) => ({
    itemId: id,
    source,
    kind: record.kind.case ?? "",
    context: record.context,
    thread: record.thread,
    occurredAtMs: record.occurredAt ? timestampMs(record.occurredAt) : createdAtMs,
    shared: record.kind.case === "relationship",
    terms: terms[index] ?? "",
  }));
}
