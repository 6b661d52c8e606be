import RandExp from "randexp";
import type { JsonObject } from "../../base/json/values.js";

const FORMATS: ReadonlyMap<unknown, string> = new Map([
  ["date", "2030-01-31"],
  ["time", "12:00:00Z"],
  ["date-time", "2030-01-31T12:00:00Z"],
  ["duration", "PT1H"],
  ["email", "name@example.com"],
  ["hostname", "example.com"],
  ["ipv4", "192.0.2.1"],
  ["ipv6", "2001:db8::1"],
  ["uri", "https://example.com/"],
  ["url", "https://example.com/"],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
  ["json-pointer", "/text"],
]);

const MAX_LENGTH = 1000;

export function exampleString(schema: JsonObject, variant: number): string {
  const minLength = Math.min(Number(schema.minLength ?? 0), MAX_LENGTH);
  const word = FORMATS.get(schema.format) ?? `${variant || ""}text`;
  const text = word.padEnd(minLength, "x").slice(0, Number(schema.maxLength ?? MAX_LENGTH));
  if (typeof schema.pattern !== "string") return text;
  try {
    const pattern = new RegExp(schema.pattern, "u");
    return pattern.test(text) ? text : textMatching(pattern, minLength, variant);
  } catch {
    // The pattern has syntax that the generator lacks. The example is then shown as one to complete.
    return text;
  }
}

/** The same text every time: the first of each choice, repeated until it is long enough. */
function textMatching(pattern: RegExp, minLength: number, variant: number): string {
  const generator = new RandExp(pattern);
  let text = "";
  for (let extra = variant; extra <= variant + minLength + 1; extra++) {
    generator.randInt = (least, most) => Math.min(least + extra, most);
    text = generator.gen();
    if (text.length >= Math.max(minLength, 1)) break;
  }
  return text;
}

export function exampleNumber(schema: JsonObject, variant: number): number {
  const bound = (keyword: string, absent: number): number => Number(schema[keyword] ?? absent);
  const [minimum, above] = [bound("minimum", -Infinity), bound("exclusiveMinimum", -Infinity)];
  const [maximum, below] = [bound("maximum", Infinity), bound("exclusiveMaximum", Infinity)];
  const [low, high] = [Math.max(minimum, above), Math.min(maximum, below)];
  const step = bound("multipleOf", 1);
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  const candidates = [1 + variant, first + variant, first + variant + 1, last - variant, last - variant - 1]
    .map((multiple) => multiple * step)
    .filter((value) => Number.isFinite(value) && value >= minimum && value <= maximum);
  return candidates.find((value) => value > above && value < below) ?? (low + high) / 2;
}
