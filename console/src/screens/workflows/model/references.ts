// Writes and rewrites the names of steps and inputs in expressions. Only the daemon says what one means.
import { isObject } from "../../../../../broker/base/json/values.js";

export type Root = "steps" | "inputs";
/** Gives an expression's new text, or undefined to take it out. */
export type Rewrite = (expression: string) => string | undefined;

const STRING = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
/** A string is matched too, so that nothing inside one is taken for a reference. */
const REFERENCE = new RegExp(
  String.raw`(?<![\w.?])(steps|inputs)\s*(?:\.\s*(\??)\s*(\w+)|\[\s*(\??)\s*(${STRING})\s*\])|${STRING}`,
  "gs",
);
const RESERVED =
  /^(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;

/** Such as `inputs.url` or `inputs['content-type']`. */
export function member(of: string, key: string, optional = ""): string {
  if (/^[A-Za-z_]\w*$/.test(key) && !RESERVED.test(key)) return `${of}.${optional}${key}`;
  return `${of}[${optional}'${key.replace(/['\\]/g, "\\$&")}']`;
}

export function placeholder(expression: string): string {
  return `{{ ${expression} }}`;
}

export function renaming(root: Root, from: string, to: string): Rewrite {
  return (expression) =>
    expression.replace(REFERENCE, (whole, foundRoot, dotMark, name, indexMark, quoted?: string) => {
      const key = name ?? quoted?.slice(1, -1).replace(/\\(.)/g, "$1");
      return foundRoot === root && key === from ? member(root, to, dotMark ?? indexMark) : whole;
    });
}

/** Takes out each expression that refers to this. */
export function dropping(root: Root, key: string): Rewrite {
  const rename = renaming(root, key, `${key}_`);
  return (expression) => (rename(expression) === expression ? expression : undefined);
}

/** Rewrites each placeholder in a value. A text of which nothing is left goes, with its key. */
export function rewriteTemplate(value: unknown, rewrite: Rewrite): unknown {
  if (Array.isArray(value))
    return value.map((item) => rewriteTemplate(item, rewrite)).filter((item) => item !== undefined);
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value)
        .map(([key, each]) => [key, rewriteTemplate(each, rewrite)])
        .filter(([, each]) => each !== undefined),
    );
  if (typeof value !== "string") return value;
  const text = rewriteText(value, rewrite);
  return text === value || text.trim() ? text : undefined;
}

/** An `if` may leave out the braces. */
export function rewriteCondition(value: unknown, rewrite: Rewrite): unknown {
  const isBare = typeof value === "string" && !value.trimStart().startsWith("{{");
  return isBare ? rewrite(value) : rewriteTemplate(value, rewrite);
}

function rewriteText(text: string, rewrite: Rewrite): string {
  let [output, copied, start, depth] = ["", 0, text.indexOf("{{"), 0];
  const marks = new RegExp(`${STRING}|[{}]`, "gs");
  marks.lastIndex = start + 2;
  while (start >= 0) {
    const mark = marks.exec(text);
    if (!mark) break;
    if (depth > 0 || !text.startsWith("}}", mark.index)) {
      depth = Math.max(0, depth + Number(mark[0] === "{") - Number(mark[0] === "}"));
      continue;
    }
    const expression = rewrite(text.slice(start + 2, mark.index));
    output += text.slice(copied, start) + (expression === undefined ? "" : `{{${expression}}}`);
    copied = mark.index + 2;
    start = text.indexOf("{{", copied);
    marks.lastIndex = start + 2;
  }
  return output + text.slice(copied);
}
