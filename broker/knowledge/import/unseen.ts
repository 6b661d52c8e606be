import type { Passage } from "./readers/reader.js";

/** A data URL up to where its content begins. A short one is more likely an example than a picture. */
const DATA_URL =
  /data:(?:[\w.+-]{1,40}\/[\w.+-]{1,80})?(?:;[\w=.-]{1,40}){0,3}(?:(;base64),(?=[\w+/=%-]{40})|,(?=%3C))/gi;
const END_OF_BASE64 = /[^\w+/=%-]/g;
const END_OF_URL = /[\s")]/g;
/** A terminal's colours and cursor moves, and its links and titles. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: They are what it looks for.
const TERMINAL_CODE = /\x1b(?:\[[0-?]{0,60}[ -/]?[@-~]|\][^\x07\x1b\r\n]{0,900}(?:\x07|\x1b\\)|[()][0-B])/g;
/** A soft hyphen, a space of no width and a word joiner only say where a line may break. */
const BREAK_HINT = /[\u00ad\u200b\u2060]/g;
const SHOWN_SOFT_HYPHEN = /\u00ad(?=[\r\n])/g;
/** No match but a URL's content is longer, so this much is held back until what follows is known. */
const LOOKAHEAD = 1024;

/** Takes out what a reader of any format does not see as text. It keeps every line break. */
export async function* withoutUnseen(
  pieces: Passage["text"],
  warn: (message: string) => void,
): AsyncGenerator<string> {
  let held = "";
  /** Finds the end of the data URL that is being skipped. */
  let end: RegExp | undefined;

  function release(keep: number): string {
    const text = held.replace(TERMINAL_CODE, "").replace(SHOWN_SOFT_HYPHEN, "-").replace(BREAK_HINT, "");
    const limit = text.length - keep;
    let shown = "";
    let at = 0;
    while (at < limit) {
      const pattern = end ?? DATA_URL;
      pattern.lastIndex = at;
      const match = pattern.exec(text);
      const stop = Math.min(match?.index ?? limit, limit);
      if (!end) shown += text.slice(at, stop);
      at = stop;
      if (!match || stop === limit) break;
      if (end) end = undefined;
      else {
        warn("Pictures and other files that are written into it as data: URLs were left out");
        end = match[1] ? END_OF_BASE64 : END_OF_URL;
        at += match[0].length;
      }
    }
    held = text.slice(at);
    return shown;
  }

  for await (const piece of pieces) {
    held += piece;
    if (held.length > 2 * LOOKAHEAD) yield release(LOOKAHEAD);
  }
  yield release(0);
}
