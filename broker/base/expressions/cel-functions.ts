import { Environment, EvaluationError } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";
import { messageOf } from "#sdk/errors";
import { parseExact } from "../json/exact.js";
import { CHARACTERS_PER_STEP, requireThread, spend } from "../step-budget.js";
import { CelValues } from "./cel-values.js";

// The functions of standard CEL and of its strings extension that the library lacks or has only in part.

/** The library lets none of its functions be replaced, so calls of these are given a suffix, and reach ours. */
export const REPLACED = new Set(["matches", "timestamp"]);
export const SUFFIX = "__tenon";

interface Duration {
  readonly seconds: bigint;
  readonly nanos: number;
}

const TIMESTAMP = "google.protobuf.Timestamp";
const DURATION = "google.protobuf.Duration";
const NANOS_PER_SECOND = 1_000_000_000n;
const STEPS_PER_TIMESTAMP = 40;
const BYTES_PER_PIECE = 32;

/** RE2's syntax that JavaScript would accept and read as something else. */
const ONLY_RE2 = /\\[pPAzQ]|\\x\{|\[:\^?[a-z]+:\]/;

const libraryTimestamp = new Environment().registerVariable("value", "dyn").parse("timestamp(value)");

export function registerFunctions(cel: Environment): Environment {
  return cel
    .registerFunction(`string.matches${SUFFIX}(string): bool`, matches)
    .registerFunction(`matches${SUFFIX}(string, string): bool`, matches)
    .registerFunction("string.replace(string, string): string", replace)
    .registerFunction("string.replace(string, string, int): string", replace)
    .registerFunction("string.charAt(int): string", charAt)
    .registerFunction("string.reverse(): string", (text: string) => charactersOf(text).reverse().join(""))
    .registerFunction("string.json(): dyn", parseJson)
    .registerFunction(`timestamp${SUFFIX}(string): ${TIMESTAMP}`, timestamp)
    .registerFunction(`timestamp${SUFFIX}(int): ${TIMESTAMP}`, timestamp)
    .registerFunction(`timestamp${SUFFIX}(${TIMESTAMP}): ${TIMESTAMP}`, (time: Date) => time)
    .registerFunction(`duration(${DURATION}): ${DURATION}`, (duration: Duration) => duration)
    .registerFunction(`string(${TIMESTAMP}): string`, formatTimestamp)
    .registerFunction(`string(${DURATION}): string`, formatDuration)
    .registerFunction(`int(${TIMESTAMP}): int`, (time: Date) => BigInt(Math.floor(time.getTime() / 1000)));
}

/** CEL's patterns are RE2's. JavaScript's, with their lookarounds and backreferences, work too. */
function matches(text: string, pattern: string): boolean {
  requireThread();
  const inJavaScript = (): RegExp => new RegExp(pattern);
  const inRe2 = (): RE2JS => RE2JS.compile(pattern);
  const isRe2 = ONLY_RE2.test(pattern.replaceAll("\\\\", ""));
  let compiled: RegExp | RE2JS | undefined;
  let fault = "";
  for (const compile of isRe2 ? [inRe2, inJavaScript] : [inJavaScript, inRe2]) {
    try {
      compiled ??= compile();
    } catch (error) {
      fault = messageOf(error);
    }
  }
  if (!compiled) throw new EvaluationError(`Invalid regular expression: ${pattern} (${fault})`);
  return compiled.test(text);
}

/** A negative limit replaces all. The empty text is found before each character, and at the end. */
function replace(text: string, old: string, replacement: string, limit = -1n): string {
  spend(text.length * (1 + old.length / 64), (text.length / (old.length || 1)) * BYTES_PER_PIECE);
  const pieces = old === "" ? ["", ...text, ""] : text.split(old);
  const kept = limit < 0n ? [] : pieces.splice(Number(limit) + 1);
  const length = text.length + pieces.length * replacement.length;
  spend(length / CHARACTERS_PER_STEP, 2 * length);
  return [pieces.join(replacement), ...kept].join(old);
}

function charAt(text: string, index: bigint): string {
  const characters = charactersOf(text);
  if (index < 0n || index > characters.length) throw new EvaluationError(`charAt(${index}) is out of range`);
  return characters[Number(index)] ?? "";
}

function charactersOf(text: string): string[] {
  spend(text.length, text.length * BYTES_PER_PIECE);
  return [...text];
}

function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = parseExact(text);
  } catch (error) {
    throw new EvaluationError(`json() was given text that is not JSON: ${messageOf(error)}`);
  }
  return new CelValues().toCel(value);
}

/** The library refuses a text with both microseconds and an offset, which is how Python writes a time. */
function timestamp(value: string | bigint): Date {
  spend(STEPS_PER_TIMESTAMP);
  return libraryTimestamp({ value: typeof value === "string" ? value.replace(/(\.\d{3})\d+/, "$1") : value });
}

function formatTimestamp(time: Date): string {
  spend(STEPS_PER_TIMESTAMP);
  return time.toISOString().replace(/\.?0*Z$/, "Z");
}

function formatDuration({ seconds, nanos }: Duration): string {
  const total = seconds * NANOS_PER_SECOND + BigInt(nanos);
  const size = total < 0n ? -total : total;
  const fraction = `.${String(size % NANOS_PER_SECOND).padStart(9, "0")}`.replace(/\.?0*$/, "");
  return `${total < 0n ? "-" : ""}${size / NANOS_PER_SECOND}${fraction}s`;
}
