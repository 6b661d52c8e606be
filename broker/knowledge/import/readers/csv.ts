import { pipeline } from "node:stream";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAll } from "csv-parse/sync";
import { decode, type Passage, packRecords, type TextRecord } from "./reader.js";

const DELIMITERS = [",", ";", "\t", "|"];
const LENIENT: Options = {
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
  record_delimiter: ["\r\n", "\n", "\r"],
};
const SAMPLE_ROWS = 50;
/** Excel's first line, which names the delimiter. */
const SEPARATOR_HINT = /^"?sep=(.)"?(?=[\r\n])/i;
/** Each row repeats the headings, so a long one would multiply the file. */
const MAX_HEADING_LENGTH = 200;

export function read(bytes: AsyncIterable<Uint8Array>): AsyncIterable<Passage> {
  return packRecords(records(decode(bytes)));
}

/** Yields each row as lines of "heading: value". */
async function* records(pieces: AsyncGenerator<string>): AsyncGenerator<TextRecord> {
  const start: string = (await pieces.next()).value ?? "";
  const hinted = SEPARATOR_HINT.exec(start)?.[1];
  const sample = start.replace(SEPARATOR_HINT, "");
  const { delimiter, isTable } = layoutOf(sample, hinted ? [hinted] : DELIMITERS);
  async function* whole(): AsyncGenerator<string> {
    yield sample;
    yield* pieces;
  }
  // A failure destroys the parser, and so reaches the loop below.
  const rows: AsyncIterable<string[]> = pipeline(whole, parse({ ...LENIENT, delimiter }), () => {});
  let header: { line: number; cells: string[] } | undefined;
  let hasData = false;
  let nextLine = 1;
  try {
    for await (const row of rows) {
      const line = nextLine;
      nextLine += row.join(" ").split(/\r\n?|\n/).length;
      const cells = row.map((cell) => cell.trim());
      const filled = cells.filter(Boolean);
      if (filled.length === 0) continue;
      if (header) {
        hasData = true;
        yield { line, text: labelled(cells, header.cells) };
      } else if (isTable && filled.length === 1 && cells[0])
        yield { line, text: cells[0] }; // A title.
      else header = { line, cells };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const unclosed = error.code === "CSV_QUOTE_NOT_CLOSED";
    throw new Error(`it is not CSV (${unclosed ? "a quotation mark is never closed" : error.message})`);
  }
  if (header && !hasData) yield { line: header.line, text: header.cells.filter(Boolean).join("\n") };
}

function labelled(cells: readonly string[], headings: readonly string[]): string {
  const lines = cells.map((cell, column) => {
    const heading = headings[column]?.slice(0, MAX_HEADING_LENGTH);
    return cell && heading ? `${heading}: ${cell}` : cell;
  });
  return lines.filter(Boolean).join("\n");
}

/** Picks the delimiter that splits most of the first rows to one width. A tie goes to the widest. */
function layoutOf(sample: string, delimiters: readonly string[]): { delimiter: string; isTable: boolean } {
  let best = { delimiter: delimiters[0] ?? ",", rows: 0, width: 1, isTable: false };
  for (const delimiter of delimiters) {
    const options = { ...LENIENT, delimiter, to: SAMPLE_ROWS, skip_records_with_error: true };
    const widths = parseAll(sample, { ...options, skip_records_with_empty_values: true }).map(
      (row) => row.length,
    );
    for (const width of new Set(widths)) {
      const rows = widths.filter((other) => other === width).length;
      if (width > 1 && (rows > best.rows || (rows === best.rows && width > best.width))) {
        best = { delimiter, rows, width, isTable: rows * 2 >= widths.length };
      }
    }
  }
  return best;
}
