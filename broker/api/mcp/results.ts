import { type CallToolResult, type ContentBlock, isSpecType } from "@modelcontextprotocol/server";
import { codeName, type TenonError } from "#sdk/errors";
import { parseJson } from "#sdk/json-parse";
import { tooLarge } from "../../base/errors.js";
import { parseExact, rawObject, stringifyExact } from "../../base/json/exact.js";
import { scanJson } from "../../base/json/scan.js";
import type { JsonObject } from "../../base/json/values.js";
import { allowanceForLength, type RunTask, type Task } from "../../base/workers/task.js";

interface Output {
  readonly json: string;
  readonly hasSchema: boolean;
}

interface SplitOutput {
  readonly content: ContentBlock[] | undefined;
  readonly structuredJson: string | undefined;
}

/** The SDK goes over content blocks on the event loop, so a longer list of them stays in the output's text. */
export const MAX_CONTENT_KEYS = 50_000;

/** An output is structured content, and text too for the clients that show a model only that. */
export async function toResult(json: string, hasSchema: boolean, run: RunTask): Promise<CallToolResult> {
  const { content = [text(json)], structuredJson } = await run(SPLIT_OUTPUT, { json, hasSchema });
  return structuredJson === undefined
    ? { content }
    : { content, structuredContent: rawObject(structuredJson) };
}

export const SPLIT_OUTPUT: Task<Output, SplitOutput> = {
  at: ["api/mcp/results", "SPLIT_OUTPUT"],
  run({ json, hasSchema }) {
    const output = parseExact(json) as JsonObject;
    if (output._content === undefined) return { content: undefined, structuredJson: stringifyExact(output) };
    const { _content, ...rest } = output;
    const content = blocksIn(_content);
    // A schema says nothing of `_content`, and so may forbid it.
    if (!content) return { content, structuredJson: stringifyExact(hasSchema ? rest : output) };
    // `text` beside blocks is their copy for callers that do not speak MCP.
    const isStructured = hasSchema || Object.keys(rest).some((key) => key !== "text");
    return { content, structuredJson: isStructured ? stringifyExact(rest) : undefined };
  },
  allowance: ({ json }) => 1 + allowanceForLength(json.length),
  overLimit(limit) {
    throw tooLarge(`The output could not be converted within ${limit}`, { mayHaveRun: true });
  },
};

/** It has no structured content, which some clients would check against the output schema. */
export async function toErrorResult(error: TenonError, run: RunTask): Promise<CallToolResult> {
  const content = await blocksInDetails(error.detailsJson, run);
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
  const json = stringifyExact(value);
  if (scanJson(json).keyCount > MAX_CONTENT_KEYS) return undefined;
  const blocks: unknown[] = parseJson(json);
  return blocks.every((block) => isSpecType.ContentBlock(block)) ? (blocks as ContentBlock[]) : undefined;
}

/** A plugin wrote them, so they may be anything. */
async function blocksInDetails(json: string, run: RunTask): Promise<ContentBlock[] | undefined> {
  if (!json.includes('"_content"')) return undefined;
  try {
    return (await run(SPLIT_OUTPUT, { json, hasSchema: false })).content;
  } catch {
    return undefined;
  }
}
