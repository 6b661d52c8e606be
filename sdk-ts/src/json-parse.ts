// On Node 24 and 26, JSON.parse can take a key with an escape for a key of an object that it parsed earlier
// (nodejs/node#63785). One caller could so make a rule and a plugin read different keys in the same input.
import { closingQuote } from "./json-places.js";

const BEFORE_VALUE = /\s*:/y;

/** JSON.parse, for text whose keys a user chose. */
export function parseJson(text: string): ReturnType<typeof JSON.parse> {
  const value = JSON.parse(text);
  const spans = findEscapedKeys(text);
  if (spans.length === 0) return value;
  // These keys cross JSON.parse under names that have no escape.
  const mark = crypto.randomUUID().slice(-12);
  const keys = new Map<string, string>();
  const pieces = spans.map(([start, end], index) => {
    keys.set(mark + index, JSON.parse(text.slice(start, end)));
    return `${text.slice(spans[index - 1]?.[1], start)}"${mark}${index}"`;
  });
  return renameKeys(JSON.parse(pieces.join("") + text.slice(spans.at(-1)?.[1])), keys);
}

/** Each span includes its quotes. The text is valid JSON, so every backslash is in a string. */
function findEscapedKeys(text: string): [start: number, end: number][] {
  const spans: [number, number][] = [];
  for (let at = text.indexOf("\\"); at >= 0; at = text.indexOf("\\", at)) {
    const start = text.lastIndexOf('"', at);
    at = closingQuote(text, start) + 1;
    BEFORE_VALUE.lastIndex = at;
    if (BEFORE_VALUE.test(text)) spans.push([start, at]);
  }
  return spans;
}

/** It does not recurse, since JSON.parse takes any depth. */
function renameKeys(value: unknown, keys: ReadonlyMap<string, string>): unknown {
  const root = { value };
  const pending: Record<string, unknown>[] = [root];
  for (let holder = pending.pop(); holder; holder = pending.pop()) {
    for (const [key, child] of Object.entries(holder)) {
      if (typeof child !== "object" || child === null) continue;
      if (!Array.isArray(child))
        holder[key] = Object.fromEntries(
          Object.entries(child).map(([name, it]) => [keys.get(name) ?? name, it]),
        );
      pending.push(holder[key] as Record<string, unknown>);
    }
  }
  return root.value;
}
