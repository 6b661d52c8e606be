import { pipeline, Readable } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { linesOf, type Passage, packRecords, type Reading, textOf, wholeText } from "./reader.js";
import { type Row, SAMPLE_ROWS, tableRecords } from "./table.js";

const DELIMITERS = ["\t", ",", ";", "|"];
/** No text holds a NUL, so as a delimiter it leaves each row whole. */
const ONE_COLUMN = "\0";
const LENIENT: Options = {
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
  record_delimiter: ["\r\n", "\n", "\r"],
};
const SAMPLE_CHARACTERS = 64 * 1024;
/** Excel's first line, which names the delimiter. */
const SEPARATOR_HINT = /^"?sep=(.)"?(?=[\r\n])/i;
/** Commas as they occur within a cell: in a number, or before a space. */
const COMMA_IN_CELL = /(?<=\d),(?=\d)|, /g;
const DECIMAL_COMMA = /(?<=\d),(?=\d)/g;
const QUOTED_CELL = /^"[^"]*(?:""[^"]*)*"$/;

export function read(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncIterable<Passage> {
  const { headerRow, warn } = reading;
  const rows = rowsOf(textOf(bytes, reading), reading);
  return packRecords(tableRecords(rows, { headerRow, warn, placeOf: (line) => `line ${line}` }));
}

async function* rowsOf(pieces: AsyncGenerator<string>, reading: Reading): AsyncGenerator<Row> {
  let start = "";
  while (start.length < SAMPLE_CHARACTERS) {
    const next = await pieces.next();
    if (next.done) break;
    start += next.value;
  }
  const sample = start.replace(SEPARATOR_HINT, "");
  const delimiter = reading.delimiter ?? SEPARATOR_HINT.exec(start)?.[1] ?? (await findDelimiter(sample));
  async function* whole(): AsyncGenerator<string> {
    yield sample;
    yield* pieces;
  }
  const text = delimiter === "\t" ? escapeBareQuotes(whole(), sample) : whole();
  // A failure destroys the parser, and so reaches the loop below.
  const rows: AsyncIterable<string[]> = pipeline(text, parse({ ...LENIENT, delimiter }), () => {});
  let line = 1;
  try {
    for await (const cells of rows) {
      yield { line, cells };
      line += cells.join(" ").split(/\r\n?|\n/).length;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const unclosed = error.code === "CSV_QUOTE_NOT_CLOSED";
    throw new Error(`it is not CSV (${unclosed ? "a quotation mark is never closed" : error.message})`);
  }
}

interface Fit {
  readonly delimiter: string;
  /** The most common number of cells above one, and how many rows have it. */
  readonly width: number;
  readonly rows: number;
  readonly widths: readonly number[];
  /** A wrong delimiter leaves quotation marks inside the cells. */
  readonly quotes: number;
}

/** Picks the delimiter that splits the most of the first rows to one width. */
async function findDelimiter(sample: string): Promise<string> {
  const escaped = await wholeText(escapeBareQuotes(Readable.from([sample]), sample));
  let fits = DELIMITERS.map((delimiter) => fitOf(delimiter === "\t" ? escaped : sample, delimiter));
  const keepBest = (score: (fit: Fit) => number): void => {
    const best = Math.max(...fits.map(score));
    fits = fits.filter((fit) => score(fit) === best);
  };
  const separatingCommas = fitOf(sample.replace(COMMA_IN_CELL, ""), ",").rows;
  keepBest(({ rows }) => rows);
  keepBest(({ delimiter }) => Number(delimiter === "\t"));
  keepBest(({ quotes }) => -quotes);
  keepBest(({ delimiter, rows }) => (delimiter === "," ? Math.min(rows, separatingCommas) : rows));
  keepBest(({ width }) => width);
  const [best, rival] = fits;
  if (!best || best.rows === 0) return ONE_COLUMN;
  if (rival && best.rows > 1) {
    throw new Error(
      `both "${best.delimiter}" and "${rival.delimiter}" could separate its columns. Choose with --delimiter`,
    );
  }
  return isOneColumn(best, sample) ? ONE_COLUMN : best.delimiter;
}

/** Under a single heading, a stray delimiter does not make columns, and nor do commas in prose or numbers. */
function isOneColumn({ delimiter, widths, rows }: Fit, sample: string): boolean {
  if (widths[0] !== 1) return false;
  if (rows === 1 && widths.length > 2) return true;
  if (delimiter !== ",") return false;
  const areAllCommas = (pattern: RegExp): boolean => fitOf(sample.replace(pattern, ""), ",").rows === 0;
  const isUneven = widths.lastIndexOf(1) > widths.findIndex((width) => width > 1);
  return areAllCommas(DECIMAL_COMMA) || (isUneven && areAllCommas(COMMA_IN_CELL));
}

function fitOf(sample: string, delimiter: string): Fit {
  const options = { ...LENIENT, delimiter, to: SAMPLE_ROWS, skip_records_with_error: true };
  const rows = parseAll(sample, { ...options, skip_records_with_empty_values: true });
  const widths = rows.map((row) => row.length);
  const quotes = rows.flat().filter((cell) => cell.includes('"')).length;
  return { delimiter, widths, quotes, ...usualWidth(widths) };
}

function usualWidth(widths: readonly number[]): { width: number; rows: number } {
  let best = { width: 1, rows: 0 };
  for (const width of new Set(widths)) {
    const rows = widths.filter((other) => other === width).length;
    if (width > 1 && (rows > best.rows || (rows === best.rows && width > best.width))) best = { width, rows };
  }
  return best;
}

/**
 * Spreadsheets quote a tab-separated cell that has line breaks, but databases and scripts quote nothing. So
 * where a line and the next each hold a whole row, a quotation mark that is left open is part of the text.
 */
async function* escapeBareQuotes(pieces: AsyncIterable<string>, sample: string): AsyncGenerator<string> {
  const widthOf = (line: string): number => line.split("\t").length;
  const { width } = usualWidth(sample.split(/[\r\n]+/, SAMPLE_ROWS).map(widthOf));
  let isInCell = false;

  function escaped(line: string, next: string | undefined): string {
    if (!line.includes('"')) return line;
    if (!isInCell && widthOf(line) === width && (next === undefined || widthOf(next) === width)) {
      return line.replace(/(?<=^|\t) *("[^\t\r\n]*)/g, (_, cell: string) =>
        QUOTED_CELL.test(cell.trimEnd()) ? cell.trimEnd() : `"${cell.replaceAll('"', '""')}"`,
      );
    }
    isInCell = /(?:^|\t)"[^"]*$/.test((isInCell ? `" ${line}` : line).replace(/(?<!^|\t)""/g, ""));
    return line;
  }

  // The latest line that is not blank, and the blank ones after it.
  let held = "";
  let blanks = "";
  for await (const lines of linesOf(pieces)) {
    let text = "";
    for (const line of lines) {
      if (/^[\r\n]*$/.test(line)) blanks += line;
      else [text, held, blanks] = [text + escaped(held, line) + blanks, line, ""];
    }
    yield text;
  }
  yield escaped(held, undefined) + blanks;
}
