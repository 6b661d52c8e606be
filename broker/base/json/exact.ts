import { randomUUID } from "node:crypto";
import { parseJson } from "#sdk/json-parse";
import { findNumbers, type Span, survivesDouble } from "./scan.js";
import { isObject, type JsonObject, setOwn } from "./values.js";

/** A number that a double would round or respell, such as 9007199254740993 or 1.10. */
export class ExactNumber {
  constructor(readonly literal: string) {}

  toString(): string {
    return this.literal;
  }

  /** The nearest double, for code that does not know this class. */
  toJSON(): number {
    return Number(this.literal);
  }
}

class RawJson {
  constructor(readonly json: string) {}
}

const RAW_KEY = "tenon:raw";

/**
 * Stands for an object that is too large to parse, and that `stringifyExact` writes as this text. It is a plain
 * object, so it survives a library that checks and copies it. The `shown` members are only for such a library.
 */
export function rawObject(json: string, shown: JsonObject = {}): JsonObject {
  return { ...shown, [RAW_KEY]: new RawJson(json) };
}

/** The value of a JSON number's text: a plain number wherever that loses nothing. */
export function exactNumber(literal: string): number | ExactNumber {
  return survivesDouble(literal) ? Number(literal) : new ExactNumber(literal);
}

/** JSON.parse, except that a number that would not be written back as it was is an ExactNumber. */
export function parseExact(text: string): unknown {
  const spans = findNumbers(text, (literal) => !survivesDouble(literal));
  const value: unknown = parseJson(text);
  return spans.length === 0 ? value : parseReviving(text, spans, (literal) => new ExactNumber(literal));
}

/** Parses valid JSON, and asks `revive` for the values of the numbers at `spans`. */
export function parseReviving(
  text: string,
  spans: readonly Span[],
  revive: (literal: string, holder: object, key: string | number) => unknown,
): unknown {
  // Node 20 shows a reviver no source text, so these numbers cross JSON.parse as marked strings.
  const mark = randomUUID().slice(-12);
  const pieces = spans.map(
    ({ start, end }, index) =>
      `${text.slice(spans[index - 1]?.end ?? 0, start)}"${mark}${text.slice(start, end)}"`,
  );
  const root: unknown[] = [parseJson(pieces.join("") + text.slice(spans.at(-1)?.end))];
  const pending: object[] = [root];
  for (let holder = pending.pop(); holder; holder = pending.pop()) {
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      const child = (holder as JsonObject)[key];
      if (typeof child === "object" && child !== null) pending.push(child);
      else if (typeof child === "string" && child.startsWith(mark)) {
        setOwn(holder, key, revive(child.slice(mark.length), holder, key));
      }
    }
  }
  return root[0];
}

/** JSON.stringify, except that ExactNumbers and bigints are written in full. */
export function stringifyExact(value: unknown, indent: number | string = 0): string {
  if (!holdsExact(value)) return JSON.stringify(value, null, indent) ?? "null";
  return write(value, typeof indent === "string" ? indent : " ".repeat(indent), "\n") ?? "null";
}

function holdsExact(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value === "bigint";
  return (
    value instanceof ExactNumber ||
    value instanceof RawJson ||
    (Array.isArray(value) ? value : Object.values(value)).some(holdsExact)
  );
}

function write(value: unknown, step: string, margin: string): string | undefined {
  if (value instanceof ExactNumber || typeof value === "bigint") return value.toString();
  const inner = step && margin + step;
  const list = (members: string[]): string =>
    members.length === 0 ? "" : inner + members.join(`,${inner}`) + (step && margin);
  if (Array.isArray(value))
    return `[${list(Array.from(value, (item) => write(item, step, inner) ?? "null"))}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const raw = value[RAW_KEY];
  if (raw instanceof RawJson) return raw.json;
  const members = Object.entries(value).flatMap(([key, member]) => {
    const text = write(member, step, inner);
    return text === undefined ? [] : `${JSON.stringify(key)}:${step && " "}${text}`;
  });
  return `{${list(members)}}`;
}
