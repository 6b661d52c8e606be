// The two tools that stand in for all others, where a whole list would flood a model.
import type { CallToolRequest, CallToolResult, Tool } from "@modelcontextprotocol/server";
import { invalidRequest } from "../../base/errors.js";
import { isObject, type JsonObject } from "../../base/json/values.js";
import type { Backend } from "./backend.js";
import type { Menu } from "./menu.js";
import { CALL_TOOL, FIND_TOOLS } from "./names.js";

const MAX_FOUND = 20;

export const FINDER_TOOLS: readonly Tool[] = [
  {
    name: FIND_TOOLS,
    title: "Find tools",
    description: `Finds the tools for a task, each with its input schema. Use it first, and then ${CALL_TOOL}.`,
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "What is to be done, in plain words" },
        limit: { type: "integer", minimum: 1, maximum: MAX_FOUND, default: 5 },
      },
      required: ["query"],
    },
    annotations: { readOnlyHint: true, idempotentHint: true },
  },
  {
    name: CALL_TOOL,
    title: "Call a tool",
    description: `Calls a tool that ${FIND_TOOLS} gave.`,
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string" },
        arguments: {
          type: "object",
          description: "As the tool's input schema says",
          additionalProperties: true,
        },
      },
      required: ["name"],
    },
  },
];

export async function findTools(
  backend: Backend,
  menu: Menu,
  { query, limit }: JsonObject,
  signal: AbortSignal,
): Promise<CallToolResult> {
  if (typeof query !== "string") throw invalidRequest(`${FIND_TOOLS} needs a query, as text`);
  if (limit !== undefined && !(Number.isInteger(limit) && Number(limit) >= 1 && Number(limit) <= MAX_FOUND))
    throw invalidRequest(`The limit is a whole number from 1 to ${MAX_FOUND}`);
  const ids = await backend.searchTools(
    { query, limit: limit as number | undefined, patterns: [...menu.patterns] },
    signal,
  );
  const { byName } = menu.offer(await backend.listTools());
  const tools: Tool[] = [];
  for (const tool of ids.flatMap((id) => byName.get(id) ?? [])) {
    const { icons: _icons, _meta, ...forModel } = await menu.describe(tool, backend.runTask);
    tools.push(forModel);
  }
  return { content: [{ type: "text", text: JSON.stringify({ tools }) }], structuredContent: { tools } };
}

/** The call that a call of `call_tool` stands for. */
export function innerCall({ name, arguments: input = {} }: JsonObject): CallToolRequest["params"] {
  if (typeof name === "string" && isObject(input)) return { name, arguments: input };
  throw invalidRequest(`${CALL_TOOL} needs a tool's name, and its arguments as an object`);
}
