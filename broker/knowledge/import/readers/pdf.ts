import { createRequire } from "node:module";
import { dirname } from "node:path";
import { arrayBuffer } from "node:stream/consumers";
import { getDocumentProxy } from "unpdf";
import { messageOf } from "#sdk/errors";
import { type Annotation, type TextItem, textOfPage } from "./pdf-page.js";
import type { Passage, Reading } from "./reader.js";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

/** What pdf.js gives for the glyphs of a font that does not say which characters they are. */
const UNDECODED = /[^\P{Cc}\s]|\uFFFD/gu;
const PRIVATE_USE = /\p{Co}/gu;

const LOSSES = {
  blank: "it is blank or a picture, and a scan needs OCR first",
  font: "a font there cannot be decoded",
  damaged: "it is damaged",
};
type Loss = keyof typeof LOSSES;

/** A PDF's index is at its end, so the whole file is held. Its pages are read one at a time. */
export async function* read(bytes: AsyncIterable<Uint8Array>, { warn }: Reading): AsyncGenerator<Passage> {
  const pdf = await open(new Uint8Array(await arrayBuffer(bytes)));
  const lost: Record<Loss, number[]> = { blank: [], font: [], damaged: [] };
  let hasText = false;
  for (let page = 1; page <= pdf.numPages; page++) {
    const { text, loss } = await readPage(pdf, page);
    if (loss) lost[loss].push(page);
    hasText ||= text.trim() !== "";
    yield { place: { page }, text: [text], fraction: page / pdf.numPages };
  }
  if (!hasText && lost.damaged.length > 0)
    throw new Error("it is damaged, and none of its pages can be read");
  if (!hasText && lost.font.length > 0) throw new Error("its fonts cannot be decoded. It needs OCR first");
  for (const [loss, cause] of Object.entries(LOSSES)) {
    const pages = lost[loss as Loss];
    const extent = loss === "font" ? "Some text" : "No text";
    const verb = loss === "font" ? "was left out" : "was read";
    if (pages.length > 0) warn(`${extent} of ${listOf(pages)} ${verb}: ${cause}`);
  }
}

async function open(file: Uint8Array): Promise<Pdf> {
  // The standard Chinese, Japanese and Korean fonts need these tables, which unpdf does not carry.
  const cMapUrl = `${dirname(createRequire(import.meta.url).resolve("pdfjs-dist/package.json"))}/cmaps/`;
  try {
    // Without stopAtErrors, the library silently skips a damaged page.
    const options = { stopAtErrors: true, verbosity: 1, cMapUrl, standardFontDataUrl: undefined };
    return await hearingWarnings([], () => getDocumentProxy(file, options));
  } catch (error) {
    if (error instanceof Error && error.name === "PasswordException") {
      throw new Error("it is encrypted. Save a copy without the password");
    }
    throw new Error(`it is not a PDF, or is damaged (${messageOf(error)})`);
  }
}

async function readPage(pdf: Pdf, number: number): Promise<{ text: string; loss?: Loss }> {
  const heard: string[] = [];
  let text: string;
  try {
    text = await hearingWarnings(heard, async () => {
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      const annotations: Annotation[] = await page.getAnnotations();
      page.cleanup();
      return textOfPage(withoutGibberish(items.filter((item) => "str" in item)), annotations);
    });
  } catch {
    return { text: "", loss: "damaged" };
  }
  // A few characters of private use are bullets and icons.
  const isMostlyPrivate = (text.match(PRIVATE_USE)?.length ?? 0) * 4 > text.length;
  const decoded = text.replace(UNDECODED, "");
  if (
    decoded !== text ||
    isMostlyPrivate ||
    heard.some((it) => /loadFont|Font .* is not available/.test(it))
  ) {
    return { text: decoded.replace(PRIVATE_USE, ""), loss: "font" };
  }
  if (text.trim() !== "") return { text };
  return { text, loss: heard.some((it) => /invalid|error/i.test(it)) ? "damaged" : "blank" };
}

/** Where a font gives many undecoded characters, its letters are glyph numbers too, and are marked as such. */
function withoutGibberish(items: readonly TextItem[]): TextItem[] {
  const texts = new Map<string, string>();
  for (const { fontName, str } of items) texts.set(fontName, (texts.get(fontName) ?? "") + str);
  const unmapped = new Set(
    [...texts]
      .filter(([, text]) => (text.match(UNDECODED)?.length ?? 0) * 10 > text.length)
      .map(([font]) => font),
  );
  return items.map((item) => (unmapped.has(item.fontName) ? { ...item, str: "\uFFFD " } : item));
}

/**
 * pdf.js tells of a font that it cannot load only on the console, and goes on without its text. An import has a
 * thread to itself, so nothing else writes there meanwhile.
 */
async function hearingWarnings<Result>(heard: string[], work: () => Promise<Result>): Promise<Result> {
  const { warn } = console;
  console.warn = (message) => heard.push(String(message));
  try {
    return await work();
  } finally {
    console.warn = warn;
  }
}

/** Writes rising page numbers as in "pages 2, 5-9". */
function listOf(pages: readonly number[]): string {
  const runs: [number, number][] = [];
  for (const page of pages) {
    const last = runs.at(-1);
    if (last?.[1] === page - 1) last[1] = page;
    else runs.push([page, page]);
  }
  const listed = runs.slice(0, 30).map(([from, to]) => (from === to ? from : `${from}-${to}`));
  return `${pages.length > 1 ? "pages" : "page"} ${listed.join(", ")}${runs.length > 30 ? " and more" : ""}`;
}
