import type { Knex } from "knex";
import { readAuthorships } from "../../store/lineage/inheritance.js";
import {
  combine,
  type LineageChange,
  lineageId,
  saveLineages,
  setLineages,
} from "../../store/lineage/lineage.js";
import { chunks, groupBy } from "../../store/rows.js";
import type { Collection, TextDocument, TextIndex } from "../../store/text-index.js";
import { insertCorrections } from "./corrections.js";
import { toDocuments } from "./documents.js";
import { insertMemories, type NewMemory } from "./memory-table.js";
import { dropUnusedReadSets, saveReadSets } from "./read-sets.js";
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
    const lineages = new Map(memories.map(({ id, lineage }) => [id, lineageId(lineage)]));
    for (const write of stackWrites) documents.push(write.documents ?? (await analyse(write.entries)));
    for (const document of documents.flat()) document.lineage = lineages.get(document.itemId) ?? null;
    documents.push(await toDocuments(contributions));
    for (const some of inPortions(documents.flat())) await index.put(db, memoryCollection(stack), some);
    await saveReadSets(
      db,
      stack,
      entries.flatMap(({ reads }) => reads ?? []),
    );
    await insertCorrections(db, stack, memories);
    await saveLineages(db, stack, [...new Set(memories.flatMap(({ lineage }) => lineage ?? []))]);
    const changes = entries.filter(isRelationship).map((it) => ({ ...it, id: ids.get(it.id) ?? it.id }));
    await extendLineages(db, stack, changes);
  }
  return writes.map(({ entries }) => entries.map(({ id }) => relationshipIds.get(id) ?? id));
}

/** A source's earlier changes to a relationship live on in its fields, so each change adds to their lineage. */
async function extendLineages(db: Knex, stack: string, all: readonly NewMemory[]): Promise<void> {
  const changes = all.filter(({ lineage, reads }) => reads || lineageId(lineage) !== null);
  const stored = await readAuthorships(
    db,
    stack,
    changes.map(({ id }) => id),
  );
  const byPart = groupBy(changes, ({ id, source }) => `${id} ${source}`);
  const extended: LineageChange[] = [];
  const replaced: { id: string; source: string; readSet: string }[] = [];
  const unused = changes.flatMap(({ reads }) => reads?.id ?? []);
  for (const part of [...stored.values()].flat()) {
    const { id, source } = part;
    let { lineage, readSet } = part;
    for (const change of byPart.get(`${id} ${source}`) ?? []) {
      // A confirmation does not cover what is read from the same source afterwards.
      const { hides = [], marks = [] } = change.lineage ?? {};
      const confirmed = lineage.confirmed.filter((it) => !marks.includes(it) && !hides.includes(it));
      lineage = combine(source, [{ ...lineage, confirmed }, change.lineage ?? {}]);
      readSet = change.reads?.id ?? readSet;
    }
    if (lineageId(lineage) !== lineageId(part.lineage)) extended.push({ id, source, lineage });
    if (readSet === null || readSet === part.readSet) continue;
    replaced.push({ id, source, readSet });
    if (part.readSet !== null) unused.push(part.readSet);
  }
  await setLineages(db, stack, "relationship_parts", extended);
  for (const group of groupBy(replaced, ({ source, readSet }) => `${source} ${readSet}`).values()) {
    const { source, readSet } = group[0] as (typeof replaced)[number];
    for (const ids of chunks(group.map(({ id }) => id)))
      await db("relationship_parts")
        .where({ stack, source })
        .whereIn("id", ids)
        .update({ read_set: readSet });
  }
  await dropUnusedReadSets(db, stack, unused);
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
