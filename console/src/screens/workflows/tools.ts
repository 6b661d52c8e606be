// The tools that a step can call.
import { useMemo } from "react";
import { type Tool, ToolService } from "#gen/tools";
import { useRpc } from "../../api/queries.js";
import { useAllTools } from "../tools/queries.js";

const { listTools } = ToolService.method;

export function useToolTitles(): (id: string) => string {
  const { data } = useAllTools();
  return useMemo(() => {
    const titles = new Map(data?.map(({ id, definition }) => [id, definition?.title]));
    return (id) => titles.get(id) || id;
  }, [data]);
}

/** One tool with its schemas. It is undefined while it loads, and if there is none. */
export function useTool(id: string): { tool: Tool | undefined; isLoading: boolean } {
  const { data, isLoading } = useRpc(listTools, { id }, { enabled: id !== "" });
  return { tool: data?.tools[0], isLoading };
}
