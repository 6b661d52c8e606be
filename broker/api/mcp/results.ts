import { type CallToolResult, type ContentBlock, isSpecType } from "@modelcontextprotocol/server";
import { codeName, type TenonError } from "#sdk/errors";
import { parseExact, stringifyExact } from "../../base/json/exact.js";
import { isObject, type JsonObject } from "../../base/json/values.js";

/** An output is structured content, and text too for the clients that show a model only that. */
export function toResult(outputJson: string, hasOutputSchema: boolean): CallToolResult {
  const output = parseExact(outputJson) as JsonObject;
  const { _content, ...rest } = output;
  const content = blocksIn(_content);
  if (!content) {
    // A schema says nothing of `_content`, and so may forbid it.
    return { content: [text(outputJson)], structuredContent: hasOutputSchema ? rest : output };
  }
  // `text` beside blocks is their copy for callers that do not speak MCP.
  const isStructured = hasOutputSchema || Object.keys(rest).some((key) => key !== "text");
  return isStructured ? { content, structuredContent: rest } : { content };
}

/** It has no structured content, which some clients would check against the output schema. */
export function toErrorResult(error: TenonError): CallToolResult {
  const details = parseDetails(error.detailsJson);
  const content = isObject(details) && blocksIn(details._content);
  if (content && content.length > 0) return { content, isError: true };
  const unsaid = error.violations.filter(({ message }) => !error.message.includes(message));
  const lines = [
    `${codeName(error.code)}: ${error.message}`,
    ...unsaid.map(({ path, message }) => `${path || "/"}: ${message}`),
  ];
  if (error.detailsJson) lines.push(`Details: ${error.detailsJson}`);
  if (error.mayHaveRun && error.reason !== "TOOL_FAILED") {
    lines.push("The tool may have run, so check its effect before you call it again.");
  }
  return { content: [text(lines.join("\n"))], isError: true };
}

function text(text: string): ContentBlock {
  return { type: "text", text };
}

function blocksIn(value: unknown): ContentBlock[] | undefined {
  if (!Array.isArray(value)) return undefined;
  // The SDK wants plain numbers here, and a priority of 1.0 is an ExactNumber.
  const blocks: unknown[] = JSON.parse(stringifyExact(value));
  return blocks.every((block) => isSpecType.ContentBlock(block)) ? (blocks as ContentBlock[]) : undefined;
}

/** A plugin wrote them, so they may be anything. */
function parseDetails(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
