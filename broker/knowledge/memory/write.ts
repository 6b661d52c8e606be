import type { Knex } from "knex";
import { searchableText } from "../../base/memory-text.js";
import { groupBy } from "../../store/rows.js";
import type { Collection, TextDocument, TextIndex } from "../../store/text-index.js";
import { documentTerms } from "../search/terms.js";
import { insertMemories, type NewMemory } from "./memory-table.js";
import { mergedRecord, mergeRelationships } from "./relationships.js";

/** The checked records of one request. */
export interface MemoryWrite {
  readonly stack: string;
  readonly entries: readonly NewMemory[];
}

export function memoryCollection(stack: string): Collection {
  return { stack, corpus: "memories" };
}

/** Stores and indexes many requests in a few statements, and returns the ids of each. */
export async function storeWrites(db: Knex, index: TextIndex, writes: MemoryWrite[]): Promise<string[][]> {
  const relationshipIds = new Map<string, string>();
  for (const [stack, stackWrites] of groupBy(writes, (write) => write.stack)) {
    const entries = stackWrites.flatMap((write) => write.entries);
    const memories = entries.filter((entry) => !isRelationship(entry));
    await insertMemories(db, stack, memories);
    const { ids, changedContributions } = await mergeRelationships(db, stack, entries.filter(isRelationship));
    for (const [changeId, id] of ids) relationshipIds.set(changeId, id);
    const contributions = changedContributions.map((contribution) => ({
      ...contribution,
      record: mergedRecord([contribution]),
    }));
    await index.put(db, memoryCollection(stack), await toDocuments([...memories, ...contributions]));
  }
  return writes.map(({ entries }) => entries.map(({ id }) => relationshipIds.get(id) ?? id));
}

export function isRelationship({ record }: Pick<NewMemory, "record">): boolean {
  return record.kind.case === "relationship";
}

async function toDocuments(entries: readonly NewMemory[]): Promise<TextDocument[]> {
  const terms = await documentTerms(entries.map(({ record }) => searchableText(record)));
  return entries.map(({ id, source, record }, index) => ({
    itemId: id,
    source,
    kind: record.kind.case ?? "",
    context: record.context,
    shared: isRelationship({ record }),
    terms: terms[index] ?? "",
  }));
}
