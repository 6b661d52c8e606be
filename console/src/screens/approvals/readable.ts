// Turns an input into what a person can read without being misled. Nothing of its value is left out.
import { unicodeEscape } from "../../../../broker/base/controls.js";
import { HIDDEN } from "../../text/hidden.js";
import { formatJson, JSON_TOKEN, jsonProblem } from "../../text/json.js";

/** Indented, and with each string spelled one way, so that needless escapes cannot disguise a word. */
export function readableJson(json: string): string {
  if (jsonProblem(json)) return json;
  return formatJson(json).replace(JSON_TOKEN, (token) =>
    token.startsWith('"') && token.includes("\\") ? respell(token) : token,
  );
}

/** The controls and half characters that JSON would escape are left as they are, to be marked as hidden. */
function respell(literal: string): string {
  return JSON.stringify(JSON.parse(literal)).replace(/\\(?:u....|.)/g, (escaped) =>
    /^\\[ubf]/.test(escaped) ? JSON.parse(`"${escaped}"`) : escaped,
  );
}

/** No two different texts look alike in this form. */
export function asciiOnly(text: string): string {
  return text.replace(/[^\n -~]/g, unicodeEscape);
}

export interface Piece {
  /** "lookalike" is a word of Latin letters with Cyrillic or Greek ones, and "rtl" is read from the right. */
  readonly kind: "plain" | "hidden" | "lookalike" | "rtl" | "newline";
  readonly text: string;
}

const RTL_LETTER = String.raw`(?:(?=\p{L})[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}](?:(?!\p{DI})\p{M}){0,3})`;
const PIECE = new RegExp(
  [
    `(?<hidden>${HIDDEN.source})`,
    String.raw`(?<newline>\\n)`,
    // An escape is passed over, so that its letter does not join the word after it.
    String.raw`\\[\\"rt]`,
    `(?<rtl>${RTL_LETTER}(?: ?${RTL_LETTER}){0,1000})`,
    String.raw`(?<word>[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}](?<=\p{L})){1,1000}`,
  ].join("|"),
  "gu",
);

function kindOf({ 0: text, groups = {} }: RegExpExecArray): Piece["kind"] {
  if (groups.word)
    return /[\p{sc=Cyrillic}\p{sc=Greek}]/u.test(text) && /\p{sc=Latin}/u.test(text) ? "lookalike" : "plain";
  return groups.hidden ? "hidden" : groups.newline ? "newline" : groups.rtl ? "rtl" : "plain";
}

/** Joined, they are the text again. */
export function* piecesOf(text: string): Generator<Piece> {
  let end = 0;
  for (const match of text.matchAll(PIECE)) {
    const kind = kindOf(match);
    if (kind === "plain") continue;
    if (match.index > end) yield { kind: "plain", text: text.slice(end, match.index) };
    yield { kind, text: match[0] };
    end = match.index + match[0].length;
  }
  if (end < text.length) yield { kind: "plain", text: text.slice(end) };
}

/** A sentence for each kind of thing in the text that could mislead. */
export function warningsFor(text: string): string[] {
  const counts = { hidden: 0, lookalike: 0, rtl: 0, newline: 0, plain: 0 };
  if (/[^\n -~]/.test(text)) for (const { kind } of piecesOf(text)) counts[kind]++;
  const { hidden, lookalike } = counts;
  return [
    hidden > 0 &&
      `It has ${hidden === 1 ? "a character that is" : `${hidden} characters that are`} invisible or can reorder text. Each is shown by its code.`,
    lookalike > 0 &&
      `${lookalike === 1 ? "A word mixes" : `${lookalike} words mix`} Latin letters with Cyrillic or Greek ones, which can look the same.`,
  ].filter((warning) => warning !== false);
}

/** Such as "U+202E". */
export function codeOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}
