import type { TextRecord } from "./reader.js";

export interface Row {
  /** The line of a CSV file, or the row of a sheet, counted from 1. */
  readonly line: number;
  readonly cells: readonly string[];
}

interface FilledRow extends Row {
  readonly followsGap: boolean;
}

export interface TableOptions {
  readonly headerRow: number | undefined;
  /** Describes a row's number to the user, as in "line 4". */
  placeOf(line: number): string;
  warn(message: string): void;
}

/** The header is looked for among this many rows. */
export const SAMPLE_ROWS = 50;
/** Each row repeats the headings, so a long one would multiply the file. */
const MAX_HEADING_LENGTH = 200;
const DATE = /^\d{1,4}[-./]\d{1,2}[-./]\d{1,4}(?:[ T]|$)/;
const NUMBER = /^[-+−(\p{Sc}\s]{0,4}[.,]?\d[\d.,'\s]{0,40}(?:e[-+]?\d+)?[%)\p{Sc}\s-]{0,4}$/iu;
const YEAR = /^(?:19|20)\d\d$/;

/** Yields each row as lines of "heading: value". Rows above the header are yielded as they are. */
export async function* tableRecords(
  all: AsyncIterable<Row> | Iterable<Row>,
  { headerRow, placeOf, warn }: TableOptions,
): AsyncGenerator<TextRecord> {
  const rows = filledRows(all);
  const ahead: FilledRow[] = [];
  const readAhead = async (count: number): Promise<void> => {
    while (ahead.length < count) {
      const next = await rows.next();
      if (next.done) return;
      ahead.push(next.value);
    }
  };
  const announce = ({ line, cells }: Row): void => {
    const names = cells.filter(Boolean).join(", ").slice(0, 100);
    warn(`Took ${placeOf(line)} as the header (${names}). --header-row chooses another`);
  };

  await readAhead(SAMPLE_ROWS);
  const [first] = ahead;
  let headerLine = headerRow;
  if (headerLine === undefined && first) {
    const found = findHeader(ahead);
    headerLine = found?.line ?? 0;
    if (!found) warn(`Took ${placeOf(first.line)} as data, with no header. --header-row chooses one`);
    else if (found !== first) announce(found);
  }

  let header: Row | undefined;
  let headings: readonly string[] = [];
  let previous: Row | undefined;
  for (let row = ahead.shift(); row; previous = row, row = ahead.shift()) {
    if (ahead.length === 0) await readAhead(SAMPLE_ROWS);
    const isLater = headerRow === undefined && header !== undefined && beginsTable(row, header, ahead[0]);
    if (isLater) announce(row);
    if (isLater || row.line === headerLine) {
      header = row;
      headings = headingsOf(row, isLater ? undefined : previous);
      if (ahead.length === 0) yield { line: row.line, text: row.cells.filter(Boolean).join("\n") };
    } else if (header) yield { line: row.line, text: labelled(row.cells, headings) };
    else yield { line: row.line, text: row.cells.filter(Boolean).join(" ") };
  }
  if (headerLine && !header)
    throw new Error(`--header-row names ${placeOf(headerLine)}, where no row begins`);
}

async function* filledRows(rows: AsyncIterable<Row> | Iterable<Row>): AsyncGenerator<FilledRow> {
  let followsGap = false;
  for await (const row of rows) {
    const cells = row.cells.map((cell) => cell.trim());
    while (cells.at(-1) === "") cells.pop();
    if (cells.length > 0) yield { line: row.line, cells, followsGap };
    // A title between a gap and a table does not close the gap.
    followsGap = cells.length === 0 || (followsGap && cells.length === 1);
  }
}

/**
 * The header is the first row, unless a later row of names has only a preamble above it: titles, pairs such as
 * "Account:" and its number, or the names of groups of columns. A table that begins with data has none.
 */
function findHeader(rows: readonly FilledRow[]): FilledRow | undefined {
  for (const [index, row] of rows.entries()) {
    const [above, below] = [rows.slice(0, index), rows.slice(index + 1)];
    if (index > 0 && isNames(row) && endsPreamble(row, above, below) && !isTitle(row, below)) {
      // The row under the names of groups is the better header.
      const [next, ...rest] = below;
      return next && isNames(next) && endsPreamble(next, [...above, row], rest) ? next : row;
    }
  }
  const start = rows.findIndex((row, index) => !isTitle(row, rows.slice(index + 1)));
  const [first, second] = rows.slice(start);
  const isData = first && second && !isNames(first) && kindsOf(first) === kindsOf(second);
  return isData ? undefined : first;
}

function endsPreamble(row: FilledRow, above: readonly Row[], below: readonly Row[]): boolean {
  const width = widthOf(row);
  if (width < 2 || below.length === 0) return false;
  const headsValues = row.cells.some((_, column) => holdsValues(below, column));
  const usualWidth = below.map(widthOf).sort((a, b) => a - b)[below.length >> 1] ?? 0;
  const widens = !row.followsGap && above.every((it) => widthOf(it) < usualWidth);
  if (isTable(above) && !widens) return false;
  const isPair = (it: Row): boolean => widthOf(it) <= 2 && Boolean(it.cells[0]?.endsWith(":"));
  if (isPair(row)) return false;
  const isSetApart = row.followsGap && headsValues && (above.length > 1 || !above.every(isNames));
  return above.every((it) => {
    if (isPair(it) || isTitle(it, below)) return true;
    // The column of the rows' own names often has none.
    if (!it.cells[0] && widthOf(it) === width - 1 && new Set(it.cells).size === width) return false;
    // Without numbers beneath, names look like data, so a header with one unnamed column must not lose to them.
    const isNarrower = headsValues
      ? widthOf(it) < width || new Set(it.cells).size < new Set(row.cells).size
      : usualWidth <= width && widthOf(it) < usualWidth - (row.followsGap || above.length > 1 ? 0 : 1);
    return isNarrower || (isSetApart && widthOf(it) <= 2);
  });
}

/** Whether the rows are a table of their own, with names over several rows of values. */
function isTable(rows: readonly Row[]): boolean {
  const [first, ...rest] = rows.filter((row) => widthOf(row) > 1);
  if (!first || !isNames(first) || first.cells[0]?.endsWith(":")) return false;
  if (widthOf(first) === 2) return rest.length > 1 && rest.every((row) => isValue(row.cells.at(-1)));
  return first.cells.some((_, column) => holdsValues(rest, column));
}

function isTitle(row: Row, below: readonly Row[]): boolean {
  const wider = below.filter((it) => widthOf(it) > (row.cells[0] ? 1 : 2));
  return widthOf(row) === 1 && wider.length > 0 && wider.length * 2 >= below.length;
}

/** Whether a row of names after a gap begins another table. One of the same width could be data. */
function beginsTable(row: FilledRow, header: Row, next: Row | undefined): boolean {
  if (!row.followsGap || !next || widthOf(row) < 2 || !isNames(row)) return false;
  const { length } = row.cells;
  return length !== header.cells.length && length === next.cells.length && !isNames(next);
}

/** A heading that occurs twice is told apart by the name of its group, in the row above. */
function headingsOf({ line, cells }: Row, above: Row | undefined): string[] {
  const groups = above?.line === line - 1 && widthOf(above) > 1 ? above.cells : [];
  const counts = new Map<string, number>();
  for (const cell of cells) counts.set(cell, (counts.get(cell) ?? 0) + 1);
  let group = "";
  return cells.map((cell, column) => {
    group = groups[column] || group;
    const heading = cell && counts.get(cell) !== 1 ? `${group} ${cell}` : cell || (groups[column] ?? "");
    return heading.slice(0, MAX_HEADING_LENGTH).trim().replace(/\s+/g, " ");
  });
}

function labelled(cells: readonly string[], headings: readonly string[]): string {
  const lines = cells.map((cell, column) =>
    cell && headings[column] ? `${headings[column]}: ${cell}` : cell,
  );
  return lines.filter(Boolean).join("\n");
}

function widthOf({ cells }: Row): number {
  return cells.filter(Boolean).length;
}

function isValue(cell = ""): boolean {
  return DATE.test(cell) || NUMBER.test(cell);
}

/** A year may name a column. */
function isNames({ cells }: Row): boolean {
  return cells.every((cell) => !isValue(cell) || YEAR.test(cell));
}

function holdsValues(rows: readonly Row[], column: number): boolean {
  return rows.filter(({ cells }) => isValue(cells[column])).length * 2 > rows.length;
}

function kindsOf({ cells }: Row): string {
  return cells.map((cell) => (DATE.test(cell) ? "date" : NUMBER.test(cell) ? "number" : "text")).join();
}
