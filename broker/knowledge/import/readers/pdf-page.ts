// Puts what pdf.js finds on a page into the order in which it is read.

export interface TextItem {
  readonly str: string;
  readonly fontName: string;
  readonly hasEOL: boolean;
  /** A matrix, whose last two numbers are the item's place. */
  readonly transform: readonly number[];
}

export interface Annotation {
  readonly subtype: string;
  readonly annotationFlags: number;
  readonly contentsObj?: { readonly str: string };
  readonly fieldName?: string;
  readonly alternativeText?: string;
  readonly fieldValue?: string | string[] | null;
  readonly password?: boolean;
  readonly options?: readonly { readonly exportValue: string; readonly displayValue: string }[];
}

/** The flags Hidden and NoView. */
const UNSEEN = 0x02 | 0x20;
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}]/u;
const HEBREW_OR_ARABIC = "[[\\p{sc=Hebrew}\\p{sc=Arabic}]&&[\\p{L}\\p{M}]]";
const PHRASE = new RegExp(`${HEBREW_OR_ARABIC}+(?: ${HEBREW_OR_ARABIC}+)*`, "gv");
/** These letters only ever end a word. */
const FINAL_FIRST = /(?<![\p{L}\p{M}])[ךםןףץةى]\p{L}/gu;
const FINAL_LAST = /\p{L}[ךםןףץةى](?![\p{L}\p{M}])/gu;

export function textOfPage(items: readonly TextItem[], annotations: readonly Annotation[]): string {
  const lines: TextItem[][] = [[]];
  for (const item of items) {
    lines.at(-1)?.push(item);
    if (item.hasEOL) lines.push([]);
  }
  const text = inReadingOrder(lines.map(textOfLine).join("\n"));
  // The buttons of one group all carry its value.
  const entries = new Set(annotations.map(textOfAnnotation).filter(Boolean));
  return `${text}\n\n${[...entries].join("\n")}`;
}

/** pdf.js turns each right-to-left item round, but leaves the items in the order in which they were drawn. */
function textOfLine(items: readonly TextItem[]): string {
  const isRightToLeft = (item: TextItem): boolean => RIGHT_TO_LEFT.test(item.str);
  const xOf = (item: TextItem | undefined): number => item?.transform[4] ?? 0;
  let text = "";
  let run: TextItem[] = [];
  const endRun = (): void => {
    const after = run.splice(run.findLastIndex(isRightToLeft) + 1);
    if (xOf(run[0]) < xOf(run.at(-1))) run.reverse();
    text += [...run, ...after].map(({ str }) => str).join("");
    run = [];
  };
  for (const item of items) {
    if (isRightToLeft(item) || (run.length > 0 && !/\p{L}/u.test(item.str))) run.push(item);
    else {
      if (run.length > 0) endRun();
      text += item.str;
    }
  }
  endRun();
  return text;
}

/** Some programs store such text in reading order already, and pdf.js then makes it run backwards. */
function inReadingOrder(text: string): string {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  if (count(FINAL_FIRST) <= count(FINAL_LAST)) return text;
  return text.replace(PHRASE, (phrase) => [...phrase].reverse().join(""));
}

/** Returns what was entered in a form's field, or written in a note. */
function textOfAnnotation(annotation: Annotation): string {
  const { subtype, annotationFlags, contentsObj, fieldName, alternativeText, fieldValue, options } =
    annotation;
  if (annotationFlags & UNSEEN || annotation.password || subtype === "Link" || subtype === "Popup") return "";
  if (subtype !== "Widget") return contentsObj?.str ?? "";
  const values = [fieldValue ?? []]
    .flat()
    .filter((value) => value !== "" && value !== "Off")
    .map((value) => options?.find(({ exportValue }) => exportValue === value)?.displayValue ?? value);
  const label = alternativeText || fieldName?.split(".").at(-1);
  return values.length === 0 ? "" : `${label ? `${label}: ` : ""}${values.join(", ")}`;
}
