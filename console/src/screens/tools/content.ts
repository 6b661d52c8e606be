// Reads the MCP content blocks that an output, or a failure's details, has under `_content`.
import { isObject, type JsonObject, listOf } from "../../../../broker/base/json/values.js";
import { jsonProblem, markedLiteral, parseMarked, stringifyJson } from "../../text/json.js";

export type Block =
  | { readonly kind: "text"; readonly name: string; readonly text: string }
  | FileBlock
  | { readonly kind: "other"; readonly json: string };

export interface FileBlock {
  readonly kind: "image" | "audio" | "file";
  readonly name: string;
  readonly mimeType: string;
  readonly base64: string;
}

export interface Content {
  readonly blocks: readonly Block[];
  /** The other keys, or undefined if they say nothing more. */
  readonly restJson: string | undefined;
}

/** Undefined for JSON that has no blocks. */
export function contentOf(json: string): Content | undefined {
  const value = json.includes("_content") && !jsonProblem(json) ? parseMarked(json) : undefined;
  if (!isObject(value) || listOf(value._content).length === 0) return undefined;
  const { _content, ...rest } = value;
  const blocks = listOf(_content).map(
    (block): Block => (isObject(block) && blockOf(block)) || { kind: "other", json: stringifyJson(block) },
  );
  // A mounted server's text comes twice: in its blocks, and joined under `text`.
  const texts = blocks.flatMap((block) => (block.kind === "text" && !block.name ? block.text : []));
  if (rest.text === texts.join("\n")) delete rest.text;
  return { blocks, restJson: Object.keys(rest).length > 0 ? stringifyJson(rest) : undefined };
}

function blockOf({ type, text, data, mimeType, resource }: JsonObject): Block | undefined {
  if (type === "text") return textBlock("", text);
  if (type === "image" || type === "audio") return fileBlock("", mimeType, data);
  if (type !== "resource" || !isObject(resource)) return undefined;
  const uri = typeof resource.uri === "string" ? resource.uri : "";
  if (resource.blob === undefined) return textBlock(uri, resource.text);
  return fileBlock(uri.split(/[?#]/)[0]?.split(/[/\\]/).at(-1) ?? "", resource.mimeType, resource.blob);
}

function textBlock(name: string, text: unknown): Block | undefined {
  return typeof text === "string" && markedLiteral(text) === undefined
    ? { kind: "text", name, text }
    : undefined;
}

function fileBlock(name: string, givenType: unknown, data: unknown): FileBlock | undefined {
  if (typeof data !== "string") return undefined;
  const base64 = data
    .replace(/\s/g, "")
    .replace(/={1,2}$/, "")
    .replaceAll("-", "+")
    .replaceAll("_", "/");
  if (/[^A-Za-z\d+/]/.test(base64) || base64.length % 4 === 1) return undefined;
  // The type goes into a URL, so nothing but a plain one is used.
  const typed =
    typeof givenType === "string" && /^([a-z]+)\/([\w.+-]+)(?=$|[;\s])/.exec(givenType.toLowerCase());
  const [mimeType, family, subtype = "bin"] = typed || ["application/octet-stream"];
  const kind = family === "image" || family === "audio" ? family : "file";
  return { kind, mimeType, base64, name: name || `${kind}.${subtype.replace(/^x-|\+.*/g, "")}` };
}
