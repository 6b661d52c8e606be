import type { Tool } from "./tool.js";

const MAX_PAGE_TOOLS = 1000;
const MAX_PAGE_BYTES = 1024 * 1024;
/** The id, the names and the framing of one tool. */
const TOOL_OVERHEAD_BYTES = 512;

/** A page's token is the last id of the page before, so a change between pages repeats nothing. */
export function pageOfTools<Listed extends Pick<Tool, "id" | "definition">>(
  sorted: readonly Listed[],
  { category, pageSize, pageToken }: { category: string; pageSize: number; pageToken: string },
): { tools: Listed[]; nextPageToken: string } {
  const maxTools = Math.min(pageSize || MAX_PAGE_TOOLS, MAX_PAGE_TOOLS);
  const tools: Listed[] = [];
  let bytes = 0;
  for (const tool of sorted) {
    if (tool.id <= pageToken || (category && tool.definition.category !== category)) continue;
    bytes += sizeOf(tool);
    const last = tools.at(-1);
    if (last && (tools.length === maxTools || bytes > MAX_PAGE_BYTES))
      return { tools, nextPageToken: last.id };
    tools.push(tool);
  }
  return { tools, nextPageToken: "" };
}

function sizeOf({ definition }: Pick<Tool, "definition">): number {
  const { title, description, category, inputSchemaJson, outputSchemaJson, mcpJson, examplesJson } =
    definition;
  const texts = [title, description, category, inputSchemaJson, outputSchemaJson, mcpJson, ...examplesJson];
  return texts.reduce((bytes, text) => bytes + Buffer.byteLength(text), TOOL_OVERHEAD_BYTES);
}
