// JSON taken apart and put together as text, so that no number is rounded and no key is special.
// The text is valid JSON already: the broker has checked it.

/** Each value's text, by key. Of two members with one key the last counts, as in JSON.parse. */
export function membersOf(object: string): Map<string, string> {
  const members = new Map<string, string>();
  let key: string | undefined;
  for (const piece of itemsOf(object)) {
    if (key !== undefined) members.set(key, piece);
    key = key === undefined ? JSON.parse(piece) : undefined;
  }
  return members;
}

/** The text of an array's items, or of an object's keys and values in turn. */
export function* itemsOf(container: string): Generator<string> {
  let depth = 0;
  let start = 0;
  let inString = false;
  for (const { 0: mark, index } of container.matchAll(/\\.|["[\]{},:]/g)) {
    if (mark === '"') inString = !inString;
    else if (inString) continue;
    else if (mark === "[" || mark === "{") {
      if (++depth === 1) start = index + 1;
    } else {
      if (depth === 1) {
        const piece = container.slice(start, index).trim();
        if (piece) yield piece;
        start = index + 1;
      }
      if (mark === "]" || mark === "}") depth--;
    }
  }
}

export function isObject(json: string): boolean {
  return json.startsWith("{");
}

export function objectOf(members: Iterable<readonly [key: string, json: string]>): string {
  return `{${Array.from(members, ([key, json]) => `${JSON.stringify(key)}:${json}`).join(",")}}`;
}

export function arrayOf(items: readonly string[]): string {
  return `[${items.join(",")}]`;
}
