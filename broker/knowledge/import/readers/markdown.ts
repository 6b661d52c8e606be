import { lineBreaksOf, linesOf, type Passage, type Reading, textOf } from "./reader.js";

const FENCE = /^[\s>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})(.*)/;
/** A span of code, in which a tag is only an example, or the start of HTML that is not shown. */
const CODE_OR_HIDDEN = /(?<!`)(`{1,3})(?!`).{1,1000}?(?<!`)\1(?!`)|\\<|<!--|<(script|style)(?=[\s>])/gi;

/** The marks are kept, since people and models read them well. */
export async function* read(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  yield { place: {}, keepsLines: true, text: withoutHiddenHtml(textOf(bytes, reading)) };
}

/**
 * Takes out comments, scripts and styles. It goes line by line, since a Markdown parser would hold many times
 * the size of the file.
 */
export async function* withoutHiddenHtml(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let fence: string | undefined;
  /** What is held back is shown after all if the end never comes, so that a stray tag loses no text. */
  let hidden: { readonly end: RegExp; readonly isBlock: boolean; held: string } | undefined;

  function shown(line: string): string {
    if (!hidden) {
      const [, marks, rest] = FENCE.exec(line) ?? [];
      if (!fence) fence = marks;
      else if (marks?.startsWith(fence) && !rest?.trim()) fence = undefined;
      if (fence || marks || /^( {4}|\t)/.test(line) || !line.includes("<")) return line;
    } else if (!hidden.isBlock && line.trim() === "") {
      const { held } = hidden;
      hidden = undefined;
      return held + line;
    }
    let kept = "";
    for (let at = 0; at < line.length; ) {
      const pattern = hidden?.end ?? CODE_OR_HIDDEN;
      pattern.lastIndex = at;
      const match = pattern.exec(line);
      const until = match ? pattern.lastIndex : line.length;
      if (hidden) {
        hidden.held += line.slice(at, until);
        if (match) [kept, hidden] = [kept + lineBreaksOf(hidden.held), undefined];
      } else if (match?.[0].startsWith("<")) {
        kept += line.slice(at, match.index);
        const end = new RegExp(match[2] ? `</${match[2]}>` : "-->", "gi");
        hidden = { end, isBlock: match.index === line.search(/\S/), held: match[0] };
      } else kept += line.slice(at, until);
      at = until;
    }
    return kept;
  }

  for await (const lines of linesOf(pieces)) yield lines.map(shown).join("");
  if (hidden) yield hidden.held;
}
