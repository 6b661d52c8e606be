import { Parser } from "htmlparser2";
import { decode, type Passage } from "./reader.js";

const tags = (names: string): ReadonlySet<string> => new Set(names.split(/\s+/));
const HIDDEN = tags("script style template");
const PARAGRAPHS = tags(`address article aside blockquote details dl fieldset figure footer form
  h1 h2 h3 h4 h5 h6 header hr main nav ol p pre section table title ul`);
const LINES = tags("br caption dd div dt figcaption legend li option summary tr");
const CELLS = tags("td th button img");
/** The parser's time for each tag grows with the depth. */
const MAX_DEPTH = 10_000;

export async function* read(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Passage> {
  yield { place: {}, text: visibleText(decode(bytes)) };
}

/** This builds no tree, so its memory does not grow with the page. */
async function* visibleText(html: AsyncIterable<string>): AsyncGenerator<string> {
  const open = { all: 0, hidden: 0, pre: 0 };
  let text = "";
  /** The widest gap since the last word. It is written only before the next one. */
  let gap = "";
  const widen = (to: string): void => {
    if (gap === "" || gap === " " || to === "\n\n") gap = to;
  };
  const write = (data: string): void => {
    if (open.hidden > 0) return;
    const words = open.pre > 0 ? data : data.trim().replace(/\s+/g, " ");
    if (open.pre === 0 && /^\s/.test(data)) widen(" ");
    if (words === "") return;
    text += gap + words;
    gap = open.pre === 0 && /\s/.test(data.slice(-1)) ? " " : "";
  };
  const cross = (tag: string, step: 1 | -1): void => {
    open.all += step;
    if (open.all > MAX_DEPTH) throw new Error(`its tags are nested more than ${MAX_DEPTH} deep`);
    if (HIDDEN.has(tag)) open.hidden += step;
    if (tag === "pre") open.pre += step;
    if (PARAGRAPHS.has(tag)) widen("\n\n");
    else if (LINES.has(tag)) widen("\n");
    else if (CELLS.has(tag)) widen(" ");
  };
  const parser = new Parser({
    onopentag(tag, { alt }) {
      cross(tag, 1);
      if (tag === "img" && alt) write(alt);
    },
    onclosetag: (tag) => cross(tag, -1),
    ontext: write,
  });
  for await (const piece of html) {
    parser.write(piece);
    yield text;
    text = "";
  }
  parser.end();
  yield text;
}
