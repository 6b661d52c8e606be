export interface PageRequest {
  readonly pageSize: number;
  readonly pageToken: string;
}

export const DEFAULT_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 1000;
/** This is within the 4 MiB that gRPC clients accept by default. */
export const MAX_PAGE_BYTES = 3 * 1024 * 1024;

export function sizeOfPage(asked: number): number {
  return Math.min(asked || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
}

/**
 * Takes the first rows that fit a page, and at least one. If rows are left over, `continueAfter` is the
 * page's last.
 */
export function takePage<Row>(
  rows: readonly Row[],
  size: number,
  bytesOf: (row: Row) => number,
): { page: Row[]; continueAfter?: Row } {
  const page: Row[] = [];
  let bytes = 0;
  for (const row of rows) {
    bytes += bytesOf(row);
    const last = page.at(-1);
    if (last && (page.length === size || bytes > MAX_PAGE_BYTES)) return { page, continueAfter: last };
    page.push(row);
  }
  return { page };
}
