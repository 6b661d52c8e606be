import type { PageRequest } from "../base/paging.js";
import type { Tool } from "./tool.js";

const MAX_PAGE_TOOLS = 1000;
const MAX_PAGE_BYTES = 1024 * 1024;
/** The id, the names and the framing of one tool. */
const TOOL_OVERHEAD_BYTES = 512;
const BRIEF_DESCRIPTION = /^.{0,200}/su;

/** Without what only one who calls the tool needs. */
function inBrief<Listed extends Pick<Tool, "definition">>(tool: Listed): Listed {
  const [description = ""] = BRIEF_DESCRIPTION.exec(tool.definition.description) ?? [];
  const left = { inputSchemaJson: "", outputSchemaJson: "", examplesJson: [], mcpJson: "" };
  return { ...tool, definition: { ...tool.definition, ...left, description } };
}

/** A page's token is the last id of the page before, so a change between pages repeats nothing. */
export function pageOfTools<Listed extends Pick<Tool, "id" | "definition">>(
  sorted: readonly Listed[],
  { category, pageSize, pageToken, brief }: PageRequest & { category: string; brief?: boolean },
): { tools: Listed[]; nextPageToken: string } {
  const maxTools = Math.min(pageSize || MAX_PAGE_TOOLS, MAX_PAGE_TOOLS);
  const tools: Listed[] = [];
  let bytes = 0;
  for (const tool of sorted) {
    if (tool.id <= pageToken || (category && tool.definition.category !== category)) continue;
    const listed = brief ? inBrief(tool) : tool;
    bytes += sizeOf(listed);
    const last = tools.at(-1);
    if (last && (tools.length === maxTools || bytes > MAX_PAGE_BYTES))
      return { tools, nextPageToken: last.id };
    tools.push(listed);
  }
  return { tools, nextPageToken: "" };
}

function sizeOf({ definition }: Pick<Tool, "definition">): number {
  const { title, description, category, inputSchemaJson, outputSchemaJson, mcpJson, examplesJson } =
    definition;
  const texts = [title, description, category, inputSchemaJson, outputSchemaJson, mcpJson, ...examplesJson];
  return texts.reduce((bytes, text) => bytes + Buffer.byteLength(text), TOOL_OVERHEAD_BYTES);
}
