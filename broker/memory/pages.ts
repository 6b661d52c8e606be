import type { Memory } from "#gen/memory";
import type { FieldChecks } from "../common/field-checks.js";
import type { Slice } from "./memory-table.js";
import { recordBytes } from "./records.js";

export interface PageRequest {
  readonly pageSize: number;
  readonly pageToken: string;
}

export interface Page {
  readonly memories: Memory[];
  /** Empty after the last page. */
  readonly nextPageToken: string;
}

const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 1000;
/** Within the 4 MiB that gRPC clients take by default. */
export const MAX_PAGE_BYTES = 3 * 1024 * 1024;
const ROWS_PER_READ = DEFAULT_PAGE_SIZE + 1;

export function sizeOfPage(asked: number): number {
  return Math.min(asked || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
}

export function checkPageRequest({ pageToken }: PageRequest, checks: FieldChecks): void {
  if (!/^([0-9a-f-]{36})?$/.test(pageToken)) checks.fail("page_token", "is not one that a listing gave");
}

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
