import { Readable } from "node:stream";
import { Parser } from "htmlparser2";
import { mayDeclareCharset } from "#decode";
import { type Passage, type Reading, textOf } from "./reader.js";

const tags = (names: string): ReadonlySet<string> => new Set(names.split(/\s+/));
const HIDDEN = tags(
  "script style template iframe noembed datalist rp metadata desc annotation annotation-xml",
);
const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)/i;
/** The value of these inputs is not shown as text. */
const UNWRITTEN_INPUTS = tags("hidden password checkbox radio file color range image");
const PARAGRAPHS = tags(`address article aside blockquote details dl fieldset figure footer form
  h1 h2 h3 h4 h5 h6 header hr main nav ol p pre section table title ul`);
const LINES = tags("br caption dd div dt figcaption legend li option summary text textarea tr");
const CELLS = tags("td th button img input label");
/** The parser's time for each tag grows with the depth. */
const MAX_DEPTH = 10_000;
/** React sends the late parts of a page hidden, and moves them into place. */
const STREAMED_PART = /^S:[\da-f]+$/;
/** Nearly every page hides a few labels. */
const NOTABLE_LENGTH = 200;

export async function* read(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  const blocks: Uint8Array[] = await Readable.from(bytes).toArray();
  const isMarkup = mayDeclareCharset(Buffer.concat(blocks));
  yield { place: {}, text: visibleText(textOf(Readable.from(blocks), reading, { isMarkup }), reading) };
}

/** This builds no tree, which would take many times the memory of the page. */
export async function* visibleText(
  html: AsyncIterable<string> | Iterable<string>,
  reading: Reading,
): AsyncGenerator<string> {
  const open = { all: 0, pre: 0, rt: 0, sup: 0 };
  /** The depth of the outermost open element that is hidden. */
  let hiddenAt: number | undefined;
  /** Whether that element is one that a script may show, and how much text such elements have held. */
  let mayBeShown = false;
  let hiddenLength = 0;
  let text = "";
  /** The widest gap since the last word. It is written only before the next one. */
  let gap = "";
  /** Pronunciations that stand above the words. They follow the line, so that they split no word. */
  let ruby = "";
  const flushRuby = (): void => {
    if (ruby.trim()) text += ` (${ruby.trim().replace(/\s+/g, " ")})`;
    ruby = "";
  };
  const widen = (to: string): void => {
    if (to !== " ") flushRuby();
    if (gap === "" || gap === " " || to === "\n\n") gap = to;
  };
  const write = (data: string): void => {
    if (hiddenAt !== undefined) {
      if (mayBeShown) hiddenLength += data.trim().length;
      return;
    }
    if (open.rt > 0) {
      ruby += data;
      return;
    }
    const words = open.pre > 0 ? data : data.trim().replace(/\s+/g, " ");
    if (open.pre === 0 && /^\s/.test(data)) widen(" ");
    if (words === "") return;
    if (gap === " " && ruby) ruby += " ";
    text += gap + words;
    gap = open.pre === 0 && /\s/.test(data.slice(-1)) ? " " : "";
  };
  const cross = (tag: string, step: 1 | -1): void => {
    open.all += step;
    if (open.all > MAX_DEPTH) throw new Error(`its tags are nested more than ${MAX_DEPTH} deep`);
    if (tag === "pre" || tag === "rt" || tag === "sup") open[tag] += step;
    if (hiddenAt !== undefined) return;
    if (PARAGRAPHS.has(tag)) widen("\n\n");
    else if (LINES.has(tag)) widen("\n");
    // A raised link is the mark of a footnote, and no part of the word before it.
    else if (CELLS.has(tag) || (tag === "a" && open.sup > 0)) widen(" ");
  };
  const parser = new Parser(
    {
      onopentag(tag, { alt, id = "", hidden, style = "", type = "text", value }) {
        const isHidden =
          HIDDEN.has(tag) ||
          (hidden !== undefined && hidden !== "until-found" && !STREAMED_PART.test(id)) ||
          HIDING_STYLE.test(style);
        // A page that hides all of itself does so only until its script has run.
        if (isHidden && tag !== "html" && tag !== "body" && hiddenAt === undefined) {
          hiddenAt = open.all;
          mayBeShown = !HIDDEN.has(tag);
        }
        cross(tag, 1);
        if (tag === "img" && alt) write(alt);
        if (tag === "input" && value && !UNWRITTEN_INPUTS.has(type.toLowerCase())) write(value);
      },
      onclosetag(tag) {
        cross(tag, -1);
        if (hiddenAt === open.all) hiddenAt = undefined;
      },
      ontext: write,
    },
    // XHTML has both, and is often saved as .html.
    { recognizeSelfClosing: true, recognizeCDATA: true },
  );
  for await (const piece of html) {
    parser.write(piece);
    yield text;
    text = "";
  }
  parser.end();
  if (hiddenLength >= NOTABLE_LENGTH)
    reading.warn(`${hiddenLength} characters in hidden elements were left out`);
  flushRuby();
  yield text;
}
