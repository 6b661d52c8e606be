import type { Knex } from "knex";
import { brokerError } from "../../base/errors.js";
import { MAX_PAGE_BYTES, type PageRequest, sizeOfPage } from "../../base/paging.js";
import { checkPage } from "../../base/schemas/fields.js";
import { chunks, firstThatFit, type Sized } from "../../store/rows.js";
import { type ItemRow, type Table, type View, visible } from "./tables.js";

const NOT_FOUND = { node: "NODE_NOT_FOUND", edge: "EDGE_NOT_FOUND", template: "TEMPLATE_NOT_FOUND" } as const;

/** Reads are small, because each row may hold 1 MiB. */
const ROWS_PER_READ = 101;

/** The value of each column to match. Undefined matches all. */
type Filter = Readonly<Record<string, string | undefined>>;

export interface Page<Item> {
  readonly items: Item[];
  /** Empty after the last page. */
  readonly nextPageToken: string;
}

/** Counts the bytes of an answer that cannot come in pages. */
export class AnswerSize {
  readonly #maxBytes: number;
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  add(row: ItemRow): void {
    this.#bytes += bytesOf(row);
    if (this.#bytes <= this.#maxBytes) return;
    throw brokerError(
      "GRAPH_ANSWER_TOO_LARGE",
      `The answer would pass the limit of ${this.#maxBytes} bytes (limits.max_payload_bytes). Ask for fewer items`,
    );
  }
}

export async function requireRow<Row extends ItemRow>(
  db: Knex,
  table: Table<Row, unknown>,
  view: View,
  id: string,
): Promise<Row> {
  const row: Row | undefined = await visible(db, table, view).where({ id }).first();
  if (row) return row;
  throw brokerError(
    NOT_FOUND[table.noun],
    `There is no ${table.noun} ${JSON.stringify(id.slice(0, 64))} in the stack "${view.stack}"`,
  );
}

/** Returns the visible items in the order of the ids. */
export async function itemsById<Row extends ItemRow, Item>(
  db: Knex,
  table: Table<Row, Item>,
  view: View,
  ids: readonly string[],
  size?: AnswerSize,
): Promise<Item[]> {
  const items: Item[] = [];
  for (const chunk of chunks(ids, ROWS_PER_READ)) {
    const rows: Row[] = await visible(db, table, view).whereIn("id", chunk);
    const byId = new Map(rows.map((row) => [row.id, row]));
    for (const row of chunk.flatMap((id) => byId.get(id) ?? [])) {
      size?.add(row);
      items.push(table.toItem(row));
    }
  }
  return items;
}

export function matching(rows: Knex.QueryBuilder, filter: Filter): Knex.QueryBuilder {
  return rows.where(Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== undefined)));
}

export async function countRows(rows: Knex.QueryBuilder): Promise<number> {
  const [{ count }] = await rows.count({ count: "*" });
  return Number(count);
}

/** Yields rows oldest first, and reads more only as they are consumed. */
export async function* rowsAfter<Row extends ItemRow>(
  rows: Knex.QueryBuilder,
  largeColumn: string,
  id = "",
): AsyncGenerator<Row> {
  for (let afterId: string | undefined = id; afterId !== undefined; ) {
    const next: Knex.QueryBuilder = rows.clone().where("id", ">", afterId).orderBy("id").limit(ROWS_PER_READ);
    const size = rows.client.raw("octet_length(??) as bytes", [largeColumn]);
    const found: Sized[] = await next.clone().clearSelect().select("id", size);
    const last = firstThatFit(found).at(-1);
    if (!last) return;
    const some: Row[] = await next.where("id", "<=", last.id);
    yield* some;
    // Rows that were added meanwhile may have filled the read before its last id.
    if (some.length === ROWS_PER_READ) afterId = some.at(-1)?.id;
    else afterId = last === found.at(-1) && found.length < ROWS_PER_READ ? undefined : last.id;
  }
}

/** The page token is the last id, so no write shifts a page. The `leading` items come before any row. */
export async function readPage<Row extends ItemRow, Item extends { id: string }>(
  table: Table<Row, Item>,
  rows: Knex.QueryBuilder,
  { pageSize, pageToken }: PageRequest,
  leading: readonly Item[] = [],
): Promise<Page<Item>> {
  const size = sizeOfPage(pageSize);
  const skipped = leading.findIndex(({ id }) => id === pageToken) + 1;
  const afterId = skipped > 0 ? "" : pageToken;
  checkPage({ pageToken: afterId });
  const items = afterId ? [] : leading.slice(skipped);
  const cutShort = (): Page<Item> => ({
    items: items.slice(0, size),
    nextPageToken: items.slice(0, size).at(-1)?.id ?? "",
  });
  if (items.length > size) return cutShort();
  let bytes = 0;
  for await (const row of rowsAfter<Row>(rows, table.large, afterId)) {
    bytes += bytesOf(row);
    if (items.length === size || bytes > MAX_PAGE_BYTES) return cutShort();
    items.push(table.toItem(row));
  }
  return { items, nextPageToken: "" };
}

function bytesOf(row: ItemRow): number {
  return Object.values(row).reduce((sum: number, value) => sum + Buffer.byteLength(`${value}`), 0);
}
