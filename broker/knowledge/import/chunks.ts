import type { Knex } from "knex";
import { fromColumn, groupBy, chunks as inGroups, insertRows, toColumn } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import type { TextIndex } from "../../store/text-index.js";
import type { Corpus, CorpusItem } from "../search/corpus.js";
import { type DocumentKey, documentRow, rowsOf, type State, VISIBLE } from "./document-table.js";
import type { Place } from "./readers/reader.js";

export interface Chunk extends Place {
  /** Counted from 0. */
  readonly position: number;
  readonly text: string;
  readonly terms: string;
}

export interface ChunkRow {
  readonly document_id: string;
  readonly position: number;
  readonly page: number | null;
  readonly line: number | null;
  readonly text: string;
}

const CORPUS = "chunks";
const CHUNKS_PER_DELETE = 200;
const POSITION_DIGITS = 9;
const CHUNK_ID = /^(.+):(\d{1,9})$/;

function chunkId(documentId: string, position: number): string {
  return `${documentId}:${position}`;
}

export async function addChunks(
  db: Knex,
  textIndex: TextIndex,
  { stack, id, source }: DocumentKey & { readonly source: string },
  chunks: readonly Chunk[],
): Promise<void> {
  if (chunks.length === 0) return;
  const rows = chunks.map(({ position, page = null, line = null, text }) => ({
    ...{ stack, document_id: id, position, page, line },
    text: toColumn(text),
  }));
  await insertRows(db, "document_chunks", rows);
  const { created_at } = await documentRow(db, { stack, id }).first("created_at");
  const facts = {
    source,
    kind: "chunk",
    context: undefined,
    shared: false,
    occurredAtMs: Number(created_at),
  };
  const indexed = chunks.map(({ position, terms }) => ({
    ...facts,
    itemId: chunkId(id, position),
    thread: { name: id, order: String(position).padStart(POSITION_DIGITS, "0") },
    terms,
  }));
  await textIndex.put(db, { stack, corpus: CORPUS }, indexed);
}

/** Deletes as many chunks as suit a short transaction, and says whether there were any. */
export async function deleteSomeChunks(db: Knex, textIndex: TextIndex, key: DocumentKey): Promise<boolean> {
  const rows = rowsOf(db, "document_chunks", key);
  const positions: number[] = await rows
    .clone()
    .orderBy("position")
    .limit(CHUNKS_PER_DELETE)
    .pluck("position");
  const ids = positions.map((position) => chunkId(key.id, position));
  await textIndex.remove(db, { stack: key.stack, corpus: CORPUS }, ids);
  return (await rows.whereIn("position", positions).delete()) > 0;
}

/** A search finds a document's chunks once all of them are there. */
export function chunkCorpus(store: Store): Corpus {
  const reader =
    (states: readonly State[]): Corpus["read"] =>
    async (stack, ids, _shows, requester) => {
      const keys = ids.flatMap((id) => {
        const [, documentId, position] = CHUNK_ID.exec(id) ?? [];
        return documentId ? [{ documentId, position: Number(position) }] : [];
      });
      const items = new Map<string, CorpusItem>();
      for (const [id, group] of groupBy(keys, ({ documentId }) => documentId)) {
        for (const positions of inGroups(group.map(({ position }) => position))) {
          const rows = await store.read((db) => readChunks(db, { stack, id }, positions, states), requester);
          for (const row of rows) items.set(chunkId(id, row.position), toItem(row));
        }
      }
      return items;
    };
  return { name: CORPUS, permission: "memory.read", read: reader(["ready"]), readToEmbed: reader(VISIBLE) };
}

type NamedChunk = ChunkRow & { readonly name: string; readonly source: string };

function readChunks(
  db: Knex,
  { stack, id }: DocumentKey,
  positions: number[],
  states: readonly State[],
): Promise<NamedChunk[]> {
  return db("document_chunks as chunk")
    .join("documents", { "documents.stack": "chunk.stack", "documents.id": "chunk.document_id" })
    .where({ "chunk.stack": stack, document_id: id })
    .whereIn("position", positions)
    .whereIn("state", states)
    .select("chunk.*", "name", "source");
}

function toItem({ document_id, name, position, page, line, text, source }: NamedChunk): CorpusItem {
  const content = fromColumn(text);
  const place = { ...(page !== null && { page }), ...(line !== null && { line }) };
  const metadata = { document_id, document_name: fromColumn(name), position, ...place };
  return { content, text: content, source, metadata };
}
