import { zipSync } from "fflate";
import mammoth from "mammoth";
import { visibleText } from "./html.js";
import { damaged, type OfficeFile, openOffice, textOfParts } from "./office.js";
import type { Passage, Reading } from "./reader.js";

const SKIPPED_BY_MAMMOTH = /^word\/((header|footer|comments)\d*|diagrams\/data\d*|charts\/chart\d*)\.xml$/;
/** The arrow that mammoth adds to lead back from a footnote. */
const BACK_LINK = /<a href="#(?:foot|end)note-ref-\d+">↑<\/a>/g;
/** Mammoth puts paragraphs into each cell, which would break a row into lines. */
const CELL_EDGE = /(?<=<t[dh](?: [^<>]*)?>)<p>|<\/p>(?=<\/t[dh]>)/g;
/** A run of text that holds no other run. */
const RUN = /<w:r[ >](?:(?!<w:r[ >]).)*?<\/w:r>/gs;
const HIDDEN = /<w:vanish(?: w:val="(?:1|true|on)")? ?\/>/;

export async function* read(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  const file = await openOffice(bytes, "DOCX", reading);
  // A picture's description is kept, and its bytes are never read.
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const { value: html, messages } = await mammoth
    .convertToHtml(
      { buffer: await withoutHiddenText(file) },
      { convertImage, includeEmbeddedStyleMap: false },
    )
    .catch((error: unknown) => Promise.reject(damaged("DOCX", error)));
  if (messages.some(({ message }) => /ignored: .*oMath/.test(message)))
    reading.warn("Its equations were left out");
  if (messages.some(({ message }) => /ignored: .*altChunk/.test(message))) {
    reading.warn("Text that it holds in another format was left out. Open it in Word and save it again");
  }
  if (file.names.some((name) => name.startsWith("word/charts/"))) {
    reading.warn("The data of its charts was left out");
  }
  yield { place: {}, text: visibleText([html.replace(BACK_LINK, "").replace(CELL_EDGE, "")], reading) };
  yield { place: {}, text: [await textOfParts(file, SKIPPED_BY_MAMMOTH)] };
}

/** Mammoth does not tell hidden text from the rest, so it is given a copy of the file without it. */
async function withoutHiddenText(file: OfficeFile): Promise<Buffer> {
  const parts: Record<string, Uint8Array> = {};
  for await (const { name, xml } of file.parts(/\.(xml|rels)$/)) {
    parts[name] = Buffer.from(
      HIDDEN.test(xml) ? xml.replace(RUN, (run) => (HIDDEN.test(run) ? "" : run)) : xml,
    );
  }
  return Buffer.from(zipSync(parts, { level: 0 }));
}
