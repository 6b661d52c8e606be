import { Parser } from "htmlparser2";
import readWorkbook from "read-excel-file/universal";
import { DAY_MS } from "../../../base/time.js";
import { damaged, localName, type OfficeFile, openOffice, textOfParts } from "./office.js";
import { type Passage, packRecords, type Reading } from "./reader.js";
import { tableRecords } from "./table.js";

const NOTES_AND_SHAPES = /^xl\/((comments\/)?comments?\d*|drawings\/drawing\d*|charts\/chart\d*)\.xml$/;
/** A script that writes a formula leaves its result for a spreadsheet program to work out. */
const FORMULA_WITHOUT_RESULT = /<\/f>(?:<v ?\/>|<v><\/v>)?<\/c>/;
/** A time without a date is stored as a time on the day that the spreadsheet counts from. */
const FIRST_DATE_MS = Date.UTC(1900, 0, 1);

export async function* read(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  const { headerRow, warn } = reading;
  const file = await openOffice(bytes, "XLSX", reading);
  const sheets = await readWorkbook(new Blob([new Uint8Array(file.bytes)]), { parseNumber: asShown }).catch(
    (error: unknown) => Promise.reject(damaged("XLSX", error)),
  );
  const hidden = await hiddenSheets(file);
  for (const sheet of hidden) warn(`The hidden sheet "${sheet}" was left out`);
  const shown = sheets.filter(({ sheet, data }) => !hidden.includes(sheet) && data.length > 0);
  const hasHeaderRow = ({ data }: (typeof sheets)[number]): boolean =>
    !headerRow || Boolean(data[headerRow - 1]?.some((cell) => cell !== null));

  for (const [index, it] of shown.entries()) {
    const rows = it.data.map((cells, row) => ({ line: row + 1, cells: cells.map(textOfCell) }));
    const records = tableRecords(rows, {
      // One short sheet of notes must not fail the workbook.
      headerRow: hasHeaderRow(it) || !shown.some(hasHeaderRow) ? headerRow : undefined,
      placeOf: (row) => `row ${row} of the sheet "${it.sheet}"`,
      warn,
    });
    for await (const passage of packRecords(records, `${it.sheet}\n\n`)) {
      yield { ...passage, fraction: (index + 1) / shown.length };
    }
  }
  yield { place: {}, text: [await textOfParts(file, NOTES_AND_SHAPES)] };
  for await (const { xml } of file.parts(/^xl\/worksheets\/[^/]+\.xml$/)) {
    if (!FORMULA_WITHOUT_RESULT.test(xml)) continue;
    warn("Formulas with no saved result were left out. Open it in a spreadsheet program and save it again");
  }
}

async function hiddenSheets(file: OfficeFile): Promise<string[]> {
  const names: string[] = [];
  for await (const { xml } of file.parts(/^xl\/workbook\.xml$/)) {
    const onopentag = (tag: string, { name = "", state = "visible" }: Record<string, string>): void => {
      if (localName(tag) === "sheet" && state !== "visible") names.push(name);
    };
    new Parser({ onopentag }, { xmlMode: true }).end(xml);
  }
  return names;
}

/** A spreadsheet stores 0.1 + 0.2 with its rounding error, and shows 15 digits at most. */
function asShown(stored: string): string {
  return /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15)));
}

function textOfCell(cell: unknown): string {
  if (!(cell instanceof Date)) return String(cell ?? "");
  const ms = Math.round(cell.getTime() / 1000) * 1000;
  if (Number.isNaN(ms)) return "";
  const [date, time] = new Date(ms).toISOString().split(/T|(?::00)?\.000Z/);
  if (ms < FIRST_DATE_MS) return `${time}`;
  return ms % DAY_MS === 0 ? `${date}` : `${date} ${time}`;
}
