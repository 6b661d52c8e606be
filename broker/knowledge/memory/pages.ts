import type { Memory } from "#gen/memory";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_BYTES, type PageRequest, sizeOfPage } from "../../base/paging.js";
import type { Slice } from "./memory-table.js";
import { recordBytes } from "./records.js";

export interface Page {
  readonly memories: Memory[];
  /** Empty after the last page. */
  readonly nextPageToken: string;
}

const ROWS_PER_READ = DEFAULT_PAGE_SIZE + 1;

/** Reads on until the page is full. The token is the last id, so new memories never shift a page. */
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
