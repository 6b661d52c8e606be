import { RE2JS } from "re2js";
import { requireThread, spend } from "../step-budget.js";

export interface Pattern {
  test(text: string): boolean;
  /** Ajv tells patterns apart by this. */
  toString(): string;
}

/** JavaScript's \s and \S, as the insides of a class. RE2's \s is ASCII only. */
const SPACE = String.raw`\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}`;
const NOT_SPACE = [
  String.raw`\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}`,
  String.raw`\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`,
].join("");

const OUTSIDE_CLASS: Readonly<Record<string, string>> = {
  ".": String.raw`[^\n\r\x{2028}\x{2029}]`,
  "\\s": `[${SPACE}]`,
  "\\S": `[${NOT_SPACE}]`,
};
const INSIDE_CLASS: Readonly<Record<string, string>> = { "\\s": SPACE, "\\S": NOT_SPACE, "[": "\\[" };

/** Backreferences and escaped surrogates, which re2js would accept and misread. */
const MISREAD = /\\(?:[1-9]|k<|u[dD][89a-fA-F])/;

/** Compiles a JavaScript pattern, for linear time wherever RE2 can express it. */
export function compilePattern(source: string): Pattern {
  spend(stepsToCompile(source));
  const linear = compileLinear(source);
  const engine = linear ?? compileNative(source);
  const size = linear?.programSize();
  const test = (text: string): boolean => {
    // On V8's engine, a match can take exponential time.
    if (size === undefined) requireThread();
    else spend((size * (1 + text.length)) / 4);
    return engine.test(text);
  };
  return { test, toString: () => source };
}

/** RE2 writes each counted repetition out, up to a product of 1,000, and copies a table for each \p. */
function stepsToCompile(source: string): number {
  let copies = 1;
  for (const [, count] of source.matchAll(/(\d+),?\}/g))
    copies = Math.min(copies * (Number(count) || 1), 1000);
  const tables = source.match(/\\p/gi)?.length ?? 0;
  return source.length * (40 + copies) + tables * 2000;
}

function compileLinear(source: string): RE2JS | undefined {
  if (MISREAD.test(source.replaceAll("\\\\", ""))) return undefined;
  try {
    return RE2JS.compile(
      RE2JS.translateRegExp(source).replace(/\\.|\[((?:\\.|[^\\\]])*)\]|\./gs, (token, inside?: string) =>
        inside === undefined
          ? (OUTSIDE_CLASS[token] ?? token)
          : `[${inside.replace(/\\.|\[/gs, (part) => INSIDE_CLASS[part] ?? part)}]`,
      ),
    );
  } catch {
    return undefined;
  }
}

function compileNative(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch {
    // Unicode mode refuses needless escapes such as \_, which schemas in the wild are full of.
    return new RegExp(source);
  }
}
