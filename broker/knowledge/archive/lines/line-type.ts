import type { Knex } from "knex";
import { z } from "zod";
import type { TenonError } from "#sdk/errors";
import { brokerError } from "../../../base/errors.js";
import { SOURCE_PATTERN, SOURCE_RULE } from "../../../base/names.js";
import type { RunTask } from "../../../base/workers/task.js";
import type { TextIndex } from "../../../store/text-index.js";

export interface ImportTarget {
  readonly db: Knex;
  readonly textIndex: TextIndex;
  readonly stack: string;
  readonly run: RunTask;
  /** As it was before the import. */
  readonly distrusted: readonly string[];
}

export interface Numbered<Item> {
  readonly lineNumber: number;
  readonly item: Item;
}

/** One type of line in an export. To add one, implement this and list it in format.ts. */
export interface LineType<Item = unknown> {
  /** The line's "type". */
  readonly name: string;
  /** The fields of all the stack's lines, a page at a time, in an order that an import keeps. */
  read(db: Knex, stack: string, version: number): AsyncIterable<object[]>;
  /** Throws what is wrong with a line's fields. */
  parse(fields: unknown, run: RunTask): Item | Promise<Item>;
  /** Makes the importer, which holds the state of one import. */
  importer(target: ImportTarget): Importer<Item>;
}

export interface Importer<Item = unknown> {
  /** Stores the lines that are new, and returns how many they were. */
  store(lines: readonly Numbered<Item>[]): Promise<number>;
  /** Runs after the file's last line, to complete an item that spans several lines. */
  finish?(): Promise<void>;
}

export function badLine(lineNumber: number, fault: string): TenonError {
  return brokerError("IMPORT_BAD_LINE", `Nothing was imported. Line ${lineNumber}: ${fault}`);
}

export const unicodeText = z.string().regex(/^\P{Surrogate}*$/u, "must be valid Unicode");

/** The fields that say who wrote an item and when. */
export const origin = {
  id: z.uuid().toLowerCase(),
  source: z.string().regex(SOURCE_PATTERN, `must be ${SOURCE_RULE}`),
  createdAt: z.iso.datetime({ offset: true }).transform((time) => Date.parse(time)),
};

export interface OriginRow {
  id: string;
  source: string;
  created_at: number | string;
}

export function originOf({ id, source, created_at }: OriginRow): object {
  return { id, source, createdAt: new Date(Number(created_at)).toISOString() };
}

/** Pages are small, because each row may hold a record of 1 MiB. */
const ROWS_PER_PAGE = 64;

/** Reads a query's rows in the order of a unique key, each page beginning where the last one ended. */
export async function* pages<Row extends object>(
  query: Knex.QueryBuilder,
  key: readonly (keyof Row & string)[],
  toFields: (row: Row) => object,
): AsyncGenerator<object[]> {
  const after = `(${key.map(() => "??").join()}) > (${key.map(() => "?").join()})`;
  let rest = query.clone();
  for (;;) {
    const rows: Row[] = await rest.orderBy([...key]).limit(ROWS_PER_PAGE);
    const last = rows.at(-1);
    if (!last) return;
    // The splice empties `rows`, so that a stalled reader keeps one copy of the page in memory, not two.
    yield rows.splice(0).map(toFields);
    rest = query.clone().whereRaw(after, [...key, ...key.map((column) => last[column] as Knex.Value)]);
  }
}
