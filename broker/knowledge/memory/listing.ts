import type { Knex } from "knex";
import type { Memory } from "#gen/memory";
import type { PageRequest } from "../../base/paging.js";
import type { Store } from "../../store/store.js";
import { listMemories, type MemoryFilter, memoriesById, type Slice, type View } from "./memory-table.js";
import { type Page, readPage } from "./pages.js";
import { listRelationships, relationshipsById } from "./relationship-table.js";

export async function memoryById(db: Knex, view: View, id: string): Promise<Memory | undefined> {
  return (await memoriesById(db, view, [id]))[0] ?? (await relationshipsById(db, view, [id]))[0];
}

/** Memories of every kind, newest first. */
export function listPage(store: Store, view: View, request: MemoryFilter & PageRequest): Promise<Page> {
  const { context, tag } = request;
  return readPage(
    request,
    (slice) => store.read((db) => readSlice(db, view, request, slice)),
    ({ record }) =>
      (context === undefined || record?.context === context) &&
      (tag === undefined || Boolean(record?.tags.includes(tag))),
  );
}

async function readSlice(db: Knex, view: View, filter: MemoryFilter, slice: Slice): Promise<Memory[]> {
  const { recordTypes, source } = filter;
  const withRelationships = recordTypes.length === 0 || recordTypes.includes("relationship");
  const relationships = withRelationships ? await listRelationships(db, view, { source }, slice) : [];
  // Looking no further back than the relationships reach keeps a rare tag from being sought again and again.
  const afterId = relationships[slice.limit - 1]?.id;
  const others = await listMemories(db, view, filter, { ...slice, afterId });
  return [...relationships, ...others].sort((a, b) => (a.id < b.id ? 1 : -1)).slice(0, slice.limit);
}
