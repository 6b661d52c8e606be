// A date has terms of its own. As plain words, "port 8" and "may I" would match all that happened on 8 May.

interface DateParts {
  readonly year?: number | undefined;
  /** From 1 to 12. */
  readonly month?: number | undefined;
  readonly day?: number | undefined;
}

const MONTHS = "january february march april may june july august september october november december".split(
  " ",
);
const MONTH = `(?<name>${MONTHS.join("|")}|sept|${MONTHS.map((name) => name.slice(0, 3)).join("|")})`;
const DAY = "(?<day>[0-3]?\\d)(?:st|nd|rd|th)?";
const YEAR = "(?<year>[12]\\d{3})";

/** The fullest forms come first, since each takes what it matches out of the query. */
const DATE_FORMS = [
  `${YEAR}[-/](?<month>[01]\\d)(?:[-/]${DAY}(?:T[\\d:.]{1,18}Z?)?)?`,
  `${DAY}\\.? (?:of )?${MONTH}(?:\\.?,? ${YEAR})?`,
  `${MONTH}\\.? (?:the )?${DAY}(?:,? ${YEAR})?`,
  `${MONTH}\\.?,? (?:of )?${YEAR}`,
  `(?<name>${MONTHS.filter((name) => name !== "may").join("|")})`,
  // Alone, "may" is more often a verb.
  "(?:in|during|of|from|since|until|last|next|early|late|mid)[ -](?<name>may)",
  "(?<name>may)(?=\\W*$)",
  YEAR,
].map((form) => new RegExp(`\\b${form}\\b`, "gi"));

/** No word has this sign, and SQLite's tokenizer leaves it in a term. */
function term({ year, month, day }: DateParts): string {
  return [year, month, day].map((part) => `§${part ?? ""}`).join("");
}

function partsOf(timeMs: number): DateParts {
  const date = new Date(timeMs);
  return { year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

/** The time of writing is not found by a year or a month alone, or "budget 2030" would match a year's notes. */
export function writtenTerms(timeMs: number): string[] {
  const { year, month, day } = partsOf(timeMs);
  return [term({ year, month }), term({ month, day })];
}

/** For a time that the writer stated. */
export function occurredTerms(timeMs: number): string[] {
  const { year, month } = partsOf(timeMs);
  return [...writtenTerms(timeMs), term({ year }), term({ month })];
}

/** The terms of the dates that a query names, in English or as in ISO 8601. */
export function queryDateTerms(query: string): string[] {
  const terms = new Set<string>();
  let rest = query.replace(/\s+/g, " ");
  for (const form of DATE_FORMS) {
    for (const { groups = {} } of rest.matchAll(form)) {
      const [year, monthNumber, day] = ["year", "month", "day"].map(
        (part) => Number(groups[part]) || undefined,
      );
      const name = groups.name?.toLowerCase();
      const month = name ? MONTHS.findIndex((whole) => whole.startsWith(name)) + 1 : monthNumber;
      terms.add(term({ year, month }));
      if (day) terms.add(term({ month, day }));
    }
    rest = rest.replace(form, "_ _");
  }
  return [...terms];
}
