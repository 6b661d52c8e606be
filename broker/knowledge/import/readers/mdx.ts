import { Readable } from "node:stream";
import { fromMarkdown } from "mdast-util-from-markdown";
import { mdxFromMarkdown } from "mdast-util-mdx";
import { mdxjs } from "micromark-extension-mdxjs";
import { messageOf } from "#sdk/errors";
import { withoutHiddenHtml } from "./markdown.js";
import { lineBreaksOf, type Passage, type Reading, textOf, wholeText } from "./reader.js";

type Root = ReturnType<typeof fromMarkdown>;
type Node = Root | Root["children"][number];

const FRONT_MATTER = /^---[ \t]*\r?\n.*?\n---[ \t]*(?=\r?\n|$)/s;
/** Docusaurus lets a heading end in `{#id}`, which MDX itself would take for broken JavaScript. */
const HEADING_ID = /(?<=^#.{1,500} )\{#[\w-]+\}/gm;
/** Components commonly show these properties as text. */
const SHOWN_PROPERTIES = /^(alt|caption|description|header|heading|label|subtitle|summary|text|title)$/;
/** These tags may lie inside a word. */
const INLINE_TAGS = /^(a|abbr|b|em|i|mark|span|strong|sub|sup|u|wbr)$/;

/** Reads MDX as Markdown, less its imports, exports, expressions and the tags of its components. */
export async function* read(bytes: AsyncIterable<Uint8Array>, reading: Reading): AsyncGenerator<Passage> {
  const whole = await wholeText(textOf(bytes, reading));
  const front = FRONT_MATTER.exec(whole)?.[0] ?? "";
  const body = whole.slice(front.length);
  let failure: unknown;
  // Older MDX has HTML comments, which the parser refuses.
  for (const source of [body, await wholeText(withoutHiddenHtml(Readable.from([body])))]) {
    try {
      const text = front + shownText(lineBreaksOf(front) + source).slice(lineBreaksOf(front).length);
      yield { place: {}, keepsLines: true, text: [text] };
      return;
    } catch (error) {
      failure = error;
    }
  }
  reading.warn(`It is not valid MDX (${messageOf(failure)}), so it was read as Markdown, with its code`);
  yield { place: {}, keepsLines: true, text: withoutHiddenHtml(Readable.from([whole])) };
}

function shownText(mdx: string): string {
  const source = mdx.replace(HEADING_ID, "");
  const root = fromMarkdown(source, { extensions: [mdxjs()], mdastExtensions: [mdxFromMarkdown()] });

  function shown(node: Node): string {
    const { start, end } = spanOf(node);
    if (node.type === "mdxjsEsm") return lineBreaksOf(source.slice(start, end));
    if (node.type === "mdxFlowExpression" || node.type === "mdxTextExpression") {
      const [only] = node.data?.estree?.body ?? [];
      const isText = only?.type === "ExpressionStatement" && only.expression.type === "Literal";
      const value = isText && "value" in only.expression ? String(only.expression.value) : "";
      return oneLine(value) + lineBreaksOf(source.slice(start, end));
    }
    if (!("children" in node)) return source.slice(start, end);
    const isTag = node.type === "mdxJsxFlowElement" || node.type === "mdxJsxTextElement";
    const between = isTag ? lineBreaksOf : (text: string): string => text;
    let text = "";
    let at = start;
    for (const child of node.children) {
      text += between(source.slice(at, spanOf(child).start)) + shown(child);
      at = spanOf(child).end;
    }
    text += between(source.slice(at, end));
    if (!isTag) return text;
    const labels = node.attributes.flatMap((it) =>
      "name" in it && SHOWN_PROPERTIES.test(it.name) && typeof it.value === "string" ? `${it.value} ` : [],
    );
    return INLINE_TAGS.test(node.name ?? "") ? text : ` ${oneLine(labels.join(""))}${text} `;
  }
  return shown(root);
}

function spanOf({ position }: Node): { start: number; end: number } {
  return { start: position?.start.offset ?? 0, end: position?.end.offset ?? 0 };
}

function oneLine(text: string): string {
  return text.replace(/[\r\n]+/g, " ");
}
