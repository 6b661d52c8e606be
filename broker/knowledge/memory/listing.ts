import type { Knex } from "knex";
import type { Memory } from "#gen/memory";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_BYTES, type PageRequest, sizeOfPage } from "../../base/paging.js";
import type { Requester } from "../../store/readers.js";
import type { Store } from "../../store/store.js";
import { listMemories, type MemoryFilter, memoriesById, type Slice, type View } from "./memory-table.js";
import { recordBytes } from "./records.js";
import { listRelationships, relationshipsById } from "./relationships.js";

export interface Page {
  readonly memories: Memory[];
  /** Empty after the last page. */
  readonly nextPageToken: string;
}

const ROWS_PER_READ = DEFAULT_PAGE_SIZE + 1;

/** Reads until the page is full. The page token is the last id, so new memories never shift a page. */
export async function readPage(
  { pageSize, pageToken }: PageRequest,
  read: (slice: Slice) => Promise<Memory[]>,
  wanted: (memory: Memory) => boolean = () => true,
): Promise<Page> {
  const size = sizeOfPage(pageSize);
  const memories: Memory[] = [];
  let bytes = 0;
  let beforeId = pageToken || undefined;
  for (;;) {
    const rows = await read({ beforeId, limit: ROWS_PER_READ });
    for (const memory of rows.filter(wanted)) {
      bytes += memory.record ? recordBytes(memory.record) : 0;
      const last = memories.at(-1);
      if (last && (memories.length === size || bytes > MAX_PAGE_BYTES)) {
        return { memories, nextPageToken: last.id };
      }
      memories.push(memory);
    }
    if (rows.length < ROWS_PER_READ) return { memories, nextPageToken: "" };
    beforeId = rows.at(-1)?.id;
  }
}

export async function memoryById(db: Knex, view: View, id: string): Promise<Memory | undefined> {
  return (await memoriesById(db, view, [id]))[0] ?? (await relationshipsById(db, view, [id]))[0];
}

/** Memories of every kind, newest first. */
export function listPage(
  store: Store,
  view: View,
  request: MemoryFilter & PageRequest,
  requester: Requester,
): Promise<Page> {
  const { context, tag } = request;
  return readPage(
    request,
    (slice) => store.read((db) => readSlice(db, view, request, slice), requester),
    ({ record }) =>
      (context === undefined || record?.context === context) &&
      (tag === undefined || Boolean(record?.tags.includes(tag))),
  );
}

async function readSlice(db: Knex, view: View, filter: MemoryFilter, slice: Slice): Promise<Memory[]> {
  const { recordTypes, source } = filter;
  const withRelationships = recordTypes.length === 0 || recordTypes.includes("relationship");
  const relationships = withRelationships ? await listRelationships(db, view, { source }, slice) : [];
  // Reading only as far back as the relationships go avoids rescanning the table for a rare tag.
  const afterId = relationships[slice.limit - 1]?.id;
  const others = await listMemories(db, view, filter, { ...slice, afterId });
  return [...relationships, ...others].sort((a, b) => (a.id < b.id ? 1 : -1)).slice(0, slice.limit);
}
