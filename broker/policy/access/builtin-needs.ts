import type { Permission } from "../../base/names.js";

export const BUILTIN_PLUGIN = "plugin:builtin";

const SEARCHES: readonly Permission[] = ["memory.read", "graph.read"];

/** What each built-in tool asks of the broker in its caller's name. The others ask nothing. */
const NEEDS: Readonly<Record<string, readonly Permission[]>> = {
  "ai.extract_json": ["llm"],
  "ai.generate_embedding": ["llm"],
  "ai.prompt": ["llm"],
  "ai.vector_search": SEARCHES,
  "document.import": ["import"],
  "graph.create_edge": ["graph.write"],
  "graph.create_node": ["graph.write"],
  "graph.delete_node": ["graph.write"],
  "graph.get_node": ["graph.read"],
  "graph.neighbours": ["graph.read"],
  "graph.search_nodes": ["graph.read"],
  "graph.update_node": ["graph.write"],
  "memory.forget": ["memory.write"],
  "memory.load": ["memory.read"],
  "memory.remember": ["memory.write"],
  "memory.search": ["memory.read"],
  "search.query": SEARCHES,
  "template.list": ["graph.read"],
  "text.summarize": ["llm"],
};

export function needsOfBuiltin(toolId: string): readonly Permission[] {
  return NEEDS[toolId] ?? [];
}
