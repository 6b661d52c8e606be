import { setImmediate } from "node:timers/promises";
import { stemmer } from "stemmer";
import { eng } from "stopword";

// Stored indexes hold these terms, so a change to how they are made needs a migration that reindexes.

/** The library's list lacks some question words, and what is left of a contraction. */
const STOP_WORDS: ReadonlySet<string> = new Set([
  ...eng,
  ..."when why whom whose does she hers its us so not will s t d m ll re ve".split(" "),
  ..."don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn".split(" "),
]);

/** Scripts that put no spaces between words, or, as Korean does, none before a particle. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{sc=${script}}`)
  .join("");
const TOKEN = new RegExp(
  `(?<run>[[${UNSPACED}ー]&&[\\p{L}\\p{M}\\p{N}]]+)|[a-z]#(?![a-z])|[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED}]]+(?:\\+\\+(?![a-z]))?|\\p{Extended_Pictographic}`,
  "gv",
);
/** In a text with none of these, the tokens are the runs of letters and digits, which are quicker to find. */
const NOT_PLAIN = /[^\0-\x7f]|[#+]/;
const PLAIN_WORD = /[a-z0-9]+/g;
/** The signs of C++ and C#, in their wide forms, since SQLite's tokenizer would drop the plain ones. */
const SIGNS = [
  ["++", "＋＋"],
  ["#", "＃"],
] as const;

const CASED_WORD = /[\p{LC}\p{M}\p{N}]+/gu;
/** Where a word begins within a name such as parseHTTPHeader. The plural in "URLs" is none. */
const INNER_START = /(?<=\p{Ll}\p{N}{0,4})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
/** How these letters are written where a keyboard lacks them. */
const DIGRAPHS: Readonly<Record<string, string>> = { ä: "ae", ö: "oe", ü: "ue", ø: "oe", å: "aa" };
const DIGRAPH_LETTERS = new RegExp(`[${Object.keys(DIGRAPHS).join("")}]`, "g");
/** Most texts have no word with another spelling, and this tells quickly. */
const MAY_VARY = /\p{Ll}\p{N}{0,4}\p{Lu}|\p{Lu}{2}\p{Ll}{2}|[äöüøåÄÖÜØÅ]|\u0308|\u030a/u;

/** In other scripts, such as Devanagari and kana, a mark makes a different word. */
const ACCENTS = /([\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}\d])\p{M}+/gu;
/** Letters that Unicode normalization does not decompose. */
const PLAIN_LETTERS: Readonly<Record<string, string>> = {
  ø: "o",
  ł: "l",
  đ: "d",
  ħ: "h",
  æ: "ae",
  œ: "oe",
  ß: "ss",
  ς: "σ",
};
const SPECIAL_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");
const MAX_WORD_LENGTH = 128;

/** Most words of a text have been met before. */
const stems = new Map<string, string>();
const MAX_REMEMBERED_STEMS = 20_000;
/** V8 keeps a longer word as a slice of its text, and so all of that text. */
const MAX_REMEMBERED_LENGTH = 12;

/** How much text is analysed before other work gets a turn. */
export const SLICE_LENGTH = 8192;
/** Ends between words wherever it can. */
const SLICE = new RegExp(`.{1,${SLICE_LENGTH}}(?:[\\s\\p{P}]|$)|.{${SLICE_LENGTH}}`, "gsu");

/** Returns each text's search terms, separated by spaces. */
export async function documentTerms(texts: readonly string[]): Promise<string[]> {
  const documents: string[] = [];
  let sinceLastTurn = 0;
  for (const text of texts) {
    const slices: string[] = [];
    for (const [slice] of text.matchAll(SLICE)) {
      slices.push(termsOf(slice).join(" "));
      sinceLastTurn += slice.length;
      if (sinceLastTurn >= SLICE_LENGTH) sinceLastTurn = await setImmediate(0);
    }
    documents.push(slices.join(" "));
  }
  return documents;
}

/** Text without spaces is indexed by each character and each pair of characters. */
function termsOf(text: string): string[] {
  const terms: string[] = [];
  if (!NOT_PLAIN.test(text) && !MAY_VARY.test(text))
    return text.toLowerCase().match(PLAIN_WORD)?.map(stem) ?? [];
  for (const { 0: token, groups } of tokensOf(text)) {
    if (groups?.run) for (const term of [...token, ...pairs(token)]) terms.push(term);
    else terms.push(...wordTerms(token));
  }
  return terms;
}

/** The terms that a query asks for. Its stop words count only when it has nothing else. */
export function queryTerms(text: string): string[] {
  const tokens = [...tokensOf(text)];
  const keywords = tokens.filter(([token]) => !STOP_WORDS.has(token));
  const terms = (keywords.length > 0 ? keywords : tokens).flatMap(({ 0: token, groups }) =>
    groups?.run ? [...pairs(token), ...singleCharacterWords(token)] : wordTerms(token),
  );
  return [...new Set(terms)];
}

function tokensOf(text: string): Iterable<RegExpMatchArray> {
  return fold([text, ...otherSpellings(text)].join(" ")).matchAll(TOKEN);
}

/** "loadTotals" is also "load Totals", and "Schröder" is also "Schroeder". */
function* otherSpellings(text: string): Generator<string> {
  if (!MAY_VARY.test(text)) return;
  for (const [word] of text.matchAll(CASED_WORD)) {
    if (word.length > MAX_WORD_LENGTH || !MAY_VARY.test(word)) continue;
    const parts = word.replace(INNER_START, " ");
    if (parts !== word) yield parts;
    const lower = parts.normalize("NFC").toLowerCase();
    const spelledOut = lower.replace(DIGRAPH_LETTERS, (letter) => DIGRAPHS[letter] ?? letter);
    if (spelledOut !== lower) yield spelledOut;
  }
}

/** "Notepad++" is also "Notepad", but neither "C++" nor "C#" is "C". */
function wordTerms(token: string): string[] {
  const sign = SIGNS.find(([plain]) => token.endsWith(plain));
  if (!sign) return [stem(token)];
  const word = stem(token.slice(0, -sign[0].length));
  return word.length > 1 ? [word + sign[1], word] : [word + sign[1]];
}

/** Takes away case, accents, width and invisible characters. */
function fold(text: string): string {
  if (!/\P{ASCII}/u.test(text)) return text.toLowerCase();
  return (
    text
      .replaceAll("\u200b", " ")
      .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
      // Normalising takes quadratic time in a run of marks, and no language stacks this many.
      .replace(/([\p{M}\p{Grapheme_Extend}]{30})[\p{M}\p{Grapheme_Extend}]+/gu, "$1")
      .normalize("NFKD")
      .toUpperCase()
      .toLowerCase()
      .replace(ACCENTS, "$1")
      .replace(SPECIAL_LETTERS, (letter) => PLAIN_LETTERS[letter] ?? letter)
      .normalize("NFC")
  );
}

function stem(word: string): string {
  if (word.length > MAX_WORD_LENGTH) return [...word].slice(0, MAX_WORD_LENGTH).join("");
  if (word.length > MAX_REMEMBERED_LENGTH) return stemmer(word);
  let found = stems.get(word);
  if (found === undefined) {
    if (stems.size === MAX_REMEMBERED_STEMS) stems.clear();
    found = stemmer(word);
    stems.set(word, found);
  }
  return found;
}

function pairs(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((second, index) => characters[index] + second);
}

/**
 * A word of one character, such as 猫, needs its own term, since its neighbours differ from one sentence to
 * the next.
 */
function singleCharacterWords(run: string): string[] {
  if ([...run].length === 1) return [run];
  const words = [...new Intl.Segmenter("zh", { granularity: "word" }).segment(run)];
  return words.map(({ segment }) => segment).filter((word) => /^\p{sc=Han}$/u.test(word));
}
