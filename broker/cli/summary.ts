// What goes on in lower case is the same sentence, wrapped or after an abbreviation.
const LINE_END = /\n\s*\n|\n(?!\s*\p{Ll})/u;
const SENTENCE_END = /(?<=[.!?])(?<!\b(?:e\.g|i\.e|vs)\.)\s(?!\s*\p{Ll})|(?<=。)/u;

/** A description's first sentence, or its first line if that ends sooner. */
export function summaryOf(description: string): string {
  const [line = ""] = description.trim().split(LINE_END, 1);
  return line.split(SENTENCE_END, 1)[0]?.trimEnd() ?? "";
}
