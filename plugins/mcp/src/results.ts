import { isSpecType } from "@modelcontextprotocol/client";
import { Code, TenonError } from "tenon-sdk";
import { isObject, type JsonObject, withoutNulls } from "./transport.js";

/** A tool's output: the structured content or else the text, with the blocks as `_content`. */
export function outputOf(result: JsonObject, { wraps }: { wraps: boolean }): object {
  const _content = [withoutNulls(result.content ?? [])].flat().map(blockOf);
  const text = _content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  if (result.isError === true) {
    const detailsJson = JSON.stringify({ _content });
    throw new TenonError(Code.Unknown, text || "The tool failed, and gave no text", { detailsJson });
  }
  const structured = result.structuredContent;
  if (structured === undefined || (structured === null && !wraps)) return { text, _content };
  return isObject(structured) && !wraps ? { ...structured, _content } : { result: structured, _content };
}

/** A block that MCP does not know becomes text, since the tool has run and what it said must not be lost. */
export function blockOf(given: unknown): JsonObject {
  if (isSpecType.ContentBlock(given)) return given as JsonObject;
  const { annotations: _annotations, _meta, ...bare } = Object(given);
  if (isSpecType.ContentBlock(bare)) return bare as JsonObject;
  return { type: "text", text: typeof given === "string" ? given : JSON.stringify(given) };
}
