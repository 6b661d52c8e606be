import type { Format } from "../../base/document-formats.js";
import { type Place, type Reader, type Reading, readText } from "./readers/reader.js";
import { splitText } from "./split.js";
import { withoutUnseen } from "./unseen.js";

const READERS: Record<Format, () => Promise<Reader>> = {
  text: async () => readText,
  markdown: async () => (await import("./readers/markdown.js")).read,
  mdx: async () => (await import("./readers/mdx.js")).read,
  html: async () => (await import("./readers/html.js")).read,
  csv: async () => (await import("./readers/csv.js")).read,
  json: async () => (await import("./readers/json.js")).readJson,
  jsonl: async () => (await import("./readers/json.js")).readJsonLines,
  pdf: async () => (await import("./readers/pdf.js")).read,
  docx: async () => (await import("./readers/docx.js")).read,
  xlsx: async () => (await import("./readers/xlsx.js")).read,
};

/** Reads a file with its format's reader, and yields the text of each chunk with its place. */
export async function* readChunks(
  format: Format,
  bytes: AsyncIterable<Uint8Array>,
  reading: Reading,
): AsyncGenerator<{ place: Place; text: string; fraction: number }> {
  const read = await READERS[format]();
  for await (const { place, text: pieces, keepsLines, fraction = 1 } of read(bytes, reading)) {
    for await (const { text, line } of splitText(withoutUnseen(pieces, reading.warn))) {
      yield { place: keepsLines ? { line } : place, text, fraction };
    }
  }
}
