import type { Knex } from "knex";
import { groupBy } from "../../store/rows.js";
import type { Collection, TextDocument, TextIndex } from "../../store/text-index.js";
import { toDocuments } from "./documents.js";
import { insertMemories, type NewMemory } from "./memory-table.js";
import { mergedRecord, mergeRelationships } from "./relationships.js";

const PORTION_LENGTH = 1024 * 1024;

/** The checked records of one request. */
export interface MemoryWrite {
  readonly stack: string;
  readonly entries: readonly NewMemory[];
  /** From `analyse`, where that was done beforehand so as not to hold the writer. */
  readonly documents?: readonly TextDocument[];
}

export function memoryCollection(stack: string): Collection {
  return { stack, corpus: "memories" };
}

/** Stores and indexes many requests in a few statements, and returns the ids of each. */
export async function storeWrites(
  db: Knex,
  index: TextIndex,
  writes: MemoryWrite[],
  maxHistoryBytes?: number,
): Promise<string[][]> {
  const relationshipIds = new Map<string, string>();
  for (const [stack, stackWrites] of groupBy(writes, (write) => write.stack)) {
    const entries = stackWrites.flatMap((write) => write.entries);
    const memories = entries.filter((entry) => !isRelationship(entry));
    await insertMemories(db, stack, memories);
    const { ids, changedContributions } = await mergeRelationships(
      db,
      stack,
      entries.filter(isRelationship),
      maxHistoryBytes,
    );
    for (const [changeId, id] of ids) relationshipIds.set(changeId, id);
    const contributions = changedContributions.map((contribution) => ({
      ...contribution,
      record: mergedRecord([contribution]),
    }));
    const documents: (readonly TextDocument[])[] = [];
    for (const write of stackWrites) documents.push(write.documents ?? (await analyse(write.entries)));
    documents.push(await toDocuments(contributions));
    for (const some of inPortions(documents.flat())) await index.put(db, memoryCollection(stack), some);
  }
  return writes.map(({ entries }) => entries.map(({ id }) => relationshipIds.get(id) ?? id));
}

/** Leaves out relationships, whose text is known only once they are merged. */
export function analyse(entries: readonly NewMemory[]): Promise<TextDocument[]> {
  return toDocuments(entries.filter((entry) => !isRelationship(entry)));
}

/** A statement's values are encoded in one go on the event loop, so a large write takes several. */
function* inPortions(documents: readonly TextDocument[]): Generator<TextDocument[]> {
  let portion: TextDocument[] = [];
  let length = 0;
  for (const document of documents) {
    if (length >= PORTION_LENGTH) {
      yield portion;
      [portion, length] = [[], 0];
    }
    portion.push(document);
    length += document.terms.length;
  }
  yield portion;
}

export function isRelationship({ record }: Pick<NewMemory, "record">): boolean {
  return record.kind.case === "relationship";
}
