/** Where a text is best cut: between paragraphs, lines, sentences or words. */
const BREAKS = ["\n\n", "\n", ". ", "。", " "];

/** Cuts a text into parts of at most `maxLength`, which must be 2 or more. Together they are the whole text. */
export function partsOf(text: string, maxLength: number): string[] {
  const parts: string[] = [];
  let start = 0;
  while (text.length - start > maxLength) {
    const part = upToBreak(text.slice(start, start + maxLength));
    parts.push(part);
    start += part.length;
  }
  return [...parts, text.slice(start)];
}

function upToBreak(text: string): string {
  for (const mark of BREAKS) {
    const index = text.lastIndexOf(mark);
    if (index >= text.length / 2) return text.slice(0, index + mark.length);
  }
  return text.replace(/[\ud800-\udbff]$/, "");
}
