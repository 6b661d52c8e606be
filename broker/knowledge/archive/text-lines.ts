import { badLine, type Numbered } from "./line-type.js";

const NEWLINE = 0x0a;
/** Room for a record of 1 MiB in which JSON escapes every character. */
const MAX_LINE_BYTES = 8 * 1024 * 1024;

/** The lines that are not blank, without a BOM. Unlike readline it refuses an endless line, and bad UTF-8. */
export async function* textLines(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Numbered<string>> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let parts: Uint8Array[] = [];
  let length = 0;
  let lineNumber = 1;

  function* endLine(): Generator<Numbered<string>> {
    let text: string;
    try {
      text = decoder.decode(Buffer.concat(parts)).trim();
    } catch {
      throw badLine(lineNumber, "it is not UTF-8 text");
    }
    if (text !== "") yield { lineNumber, item: text };
    parts = [];
    length = 0;
    lineNumber += 1;
  }

  for await (const chunk of bytes) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      parts.push(chunk.subarray(start, end));
      length += end - start;
      if (length > MAX_LINE_BYTES)
        throw badLine(lineNumber, `it is over the limit of ${MAX_LINE_BYTES} bytes`);
      if (newline >= 0) yield* endLine();
      start = end + 1;
    }
  }
  yield* endLine();
}
