// Finds places in JSON text without parsing it, so that all the rest of the text can stay as it was written.
const BACKSLASH = 0x5c;

export function fromPointer(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The paths that lead through one value of a text. */
interface Branch {
  readonly parts: Map<string, Branch>;
  /** Just after the opening quote, if the value is an empty string. */
  place?: number;
}

/** For each path, the place between the quotes of the empty string that this valid JSON text has there. */
export function findEmptyStrings(
  text: string,
  paths: readonly (readonly string[])[],
): (number | undefined)[] {
  const root: Branch = { parts: new Map() };
  const ends = paths.map((path) =>
    path.reduce(({ parts }, key) => {
      if (!parts.has(key)) parts.set(key, { parts: new Map() });
      return parts.get(key) as Branch;
    }, root),
  );
  const open: { branch: Branch | undefined; index: number | undefined }[] = [];
  /** Of the value that comes next. There is none before a key, or off the paths. */
  let next: Branch | undefined = root;
  let stringStart = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    const inner = open.at(-1);
    if (char === '"') {
      stringStart = at;
      at = closingQuote(text, at);
      if (next && at === stringStart + 1) next.place = at;
    } else if (char === "{" || char === "[") {
      open.push({ branch: next, index: char === "[" ? 0 : undefined });
      next = char === "[" ? next?.parts.get("0") : undefined;
    } else if (char === "}" || char === "]") open.pop();
    else if (char === ":") next = inner?.branch?.parts.get(JSON.parse(text.slice(stringStart, at)));
    else if (char === ",")
      next = inner?.index === undefined ? undefined : inner.branch?.parts.get(String(++inner.index));
  }
  return ends.map(({ place }) => place);
}

export function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
