import { type DescMessage, type MessageShape, toJsonString } from "@bufbuild/protobuf";
import { type JsonOption, printMessages } from "./json.js";
import { oneLine, print, printableJson, printTable } from "./output.js";

/** How the records of a log are shown. */
export interface LogView<Desc extends DescMessage> {
  readonly schema: Desc;
  readonly headings: string[];
  /** For rows that are printed before the widest is known. */
  readonly widths: readonly number[];
  cellsOf(record: MessageShape<Desc>): string[];
  readonly whenEmpty: string;
}

/** As one table or JSON list, or with `follow` a line at a time. */
export async function printLog<Desc extends DescMessage>(
  { schema, headings, widths, cellsOf, whenEmpty }: LogView<Desc>,
  batches: AsyncIterable<MessageShape<Desc>[]>,
  { json, follow }: JsonOption & { readonly follow?: boolean },
): Promise<void> {
  if (!follow) {
    const records: MessageShape<Desc>[] = [];
    for await (const batch of batches) records.push(...batch);
    return json
      ? printMessages(schema, records)
      : printTable({ headings, rows: records.map(cellsOf), whenEmpty });
  }
  const tableLine = (cells: readonly string[]): string =>
    cells.map((cell, column) => (oneLine(cell) || "-").padEnd(widths[column] ?? 0)).join("  ");
  const jsonLine = (record: MessageShape<Desc>): string =>
    printableJson(toJsonString(schema, record, { useProtoFieldName: true, alwaysEmitImplicit: true }));
  const lines = json ? [] : [tableLine(headings)];
  for await (const batch of batches) {
    lines.push(...batch.map((record) => (json ? jsonLine(record) : tableLine(cellsOf(record)))));
    if (lines.length > 0) await print(lines.splice(0).join("\n"));
  }
}
