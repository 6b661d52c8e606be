import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Knex } from "knex";
import type { Memory } from "#gen/memory";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_BYTES, type PageRequest, sizeOfPage } from "../../base/paging.js";
import { isMemoryId } from "../../store/lineage/inheritance.js";
import type { Requester } from "../../store/readers.js";
import { firstThatFit, type Sized } from "../../store/rows.js";
import type { Store } from "../../store/store.js";
import {
  listMemories,
  type MemoryFilter,
  memoriesById,
  type Slice,
  type StoredMemory,
  type View,
} from "./memory-table.js";
import { recordBytes } from "./records.js";
import { listRelationships, relationshipsById } from "./relationships.js";

export interface Page {
  readonly memories: StoredMemory[];
  /** Empty after the last page. */
  readonly nextPageToken: string;
}

const ID_BYTES = 38;
const ROWS_PER_READ = DEFAULT_PAGE_SIZE + 1;

/** Where a listing reads, and for whom. Without a view there is no stack, and nothing is found. */
interface Source {
  readonly store: Store;
  readonly view: View | undefined;
  readonly requester: Requester;
}

/** The next items of a listing, newest first. */
interface Found {
  readonly memories?: readonly Sized[];
  readonly relationships?: readonly Sized[];
}

/** Reads until the page is full. The page token is the last id, so new memories never shift a page. */
export async function readPage(
  { store, view, requester }: Source,
  { pageSize, pageToken }: PageRequest,
  find: (db: Knex, view: View, slice: Slice) => Promise<Found>,
  wanted: (memory: Memory) => boolean = () => true,
): Promise<Page> {
  const size = sizeOfPage(pageSize);
  const memories: StoredMemory[] = [];
  let bytes = 0;
  let beforeId = pageToken || undefined;
  while (view) {
    const slice = { beforeId, limit: ROWS_PER_READ };
    const { rows, lastId } = await store.read(
      async (db) => fetchSome(db, view, await find(db, view, slice)),
      requester,
    );
    for (const stored of rows.filter(({ memory }) => wanted(memory))) {
      const { record, supersededBy, disputedBy } = stored.memory;
      bytes += (record ? recordBytes(record) : 0) + (supersededBy.length + disputedBy.length) * ID_BYTES;
      const last = memories.at(-1);
      if (last && (memories.length === size || bytes > MAX_PAGE_BYTES)) {
        return { memories, nextPageToken: last.id };
      }
      memories.push(stored);
    }
    if (lastId === undefined) break;
    beforeId = lastId;
  }
  return { memories, nextPageToken: "" };
}

/** Reads the newest of what was found. `lastId` is undefined if the listing ends with them. */
async function fetchSome(
  db: Knex,
  view: View,
  { memories = [], relationships = [] }: Found,
): Promise<{ rows: StoredMemory[]; lastId: string | undefined }> {
  const found = newestFirst([...memories, ...relationships]).slice(0, ROWS_PER_READ);
  const chosen = new Set(firstThatFit(found));
  const idsOf = (items: readonly Sized[]): string[] =>
    items.filter((item) => chosen.has(item)).map(({ id }) => id);
  const rows = newestFirst([
    ...(await memoriesById(db, view, idsOf(memories))),
    ...(await relationshipsById(db, view, idsOf(relationships))),
  ]);
  const isEnd = found.length < ROWS_PER_READ && chosen.size === found.length;
  return { rows, lastId: isEnd ? undefined : found[chosen.size - 1]?.id };
}

function newestFirst<Item extends { readonly id: string }>(items: Item[]): Item[] {
  return items.sort((a, b) => (a.id < b.id ? 1 : -1));
}

export async function memoryById(db: Knex, view: View, id: string): Promise<StoredMemory | undefined> {
  if (!isMemoryId(id)) return undefined;
  return (await memoriesById(db, view, [id]))[0] ?? (await relationshipsById(db, view, [id]))[0];
}

/** Memories of every kind, newest first. */
export function listPage(source: Source, request: MemoryFilter & PageRequest): Promise<Page> {
  return readPage(
    source,
    request,
    (db, view, slice) => findAnyKind(db, view, request, slice),
    (memory) => passes(memory, request),
  );
}

/** For what a query cannot tell, such as the fields of a relationship before its contributions are merged. */
export function passes(
  { record, createdAt, suspect }: Memory,
  filter: Omit<MemoryFilter, "recordTypes">,
): boolean {
  const { context, tag, thread, sinceMs = -Infinity, beforeMs = Infinity } = filter;
  const occurredAt = record?.occurredAt ?? createdAt;
  const occurredAtMs = occurredAt ? timestampMs(occurredAt) : 0;
  return (
    (context === undefined || record?.context === context) &&
    (tag === undefined || Boolean(record?.tags.includes(tag))) &&
    (thread === undefined || record?.thread === thread) &&
    occurredAtMs >= sinceMs &&
    occurredAtMs < beforeMs &&
    (suspect || !filter.suspect)
  );
}

async function findAnyKind(db: Knex, view: View, filter: MemoryFilter, slice: Slice): Promise<Found> {
  const { recordTypes, source } = filter;
  const withRelationships =
    !filter.disputed && (recordTypes.length === 0 || recordTypes.includes("relationship"));
  const relationships = withRelationships ? await listRelationships(db, view, { source }, slice) : [];
  // Reading only as far back as the relationships go avoids rescanning the table for a rare tag.
  const afterId = relationships[slice.limit - 1]?.id;
  return { relationships, memories: await listMemories(db, view, filter, { ...slice, afterId }) };
}
