import type { ToolDefinition } from "#gen/tools";
import type { RunTask } from "../../base/workers/task.js";
import type { ToolQuery } from "../../knowledge/search/tool-search.js";
import type { CallOptions, Conversations } from "./conversations.js";

export interface BackendTool {
  readonly id: string;
  /** The operator's name for it, or empty. */
  readonly alias: string;
  /** What is made of it is remembered by this object's identity. */
  readonly definition: ToolDefinition;
}

/** The broker, as one caller sees it. Whatever fails here fails with a TenonError. */
export interface Backend {
  /** Ordered by id, with those that serve MCP's methods. Every call asks for it, so it is the same array until it changes. */
  listTools(): Promise<readonly BackendTool[]>;
  /** Gives the function that stops it. Absent where a server lasts for one request only. */
  watchTools?(onChange: () => void): () => void;
  /** Gives their ids, best first. */
  searchTools(query: ToolQuery, signal: AbortSignal): Promise<string[]>;
  /** Gives the output's JSON. */
  callTool(id: string, inputJson: string, options: CallOptions): Promise<string>;
  /** The calls that wait for this caller's answers. */
  readonly conversations: Conversations;
  /** Keeps costly work off an event loop that serves other clients too. */
  readonly runTask?: RunTask;
  /** Working memory, as Markdown. */
  loadMemory(signal: AbortSignal): Promise<string>;
}
