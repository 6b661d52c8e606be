// The tools that a step can call.
import { useMemo, useState } from "react";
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
  const { data, isPending } = useRpc(listTools, { id }, { enabled: id !== "" });
  // A tool is gone while its plugin or the daemon restarts, and the form that someone is filling in must stay.
  const [last, setLast] = useState<{ id: string; tool: Tool }>();
  const found = data?.tools[0];
  if (found && (found !== last?.tool || id !== last.id)) setLast({ id, tool: found });
  return { tool: found ?? (last?.id === id ? last.tool : undefined), isLoading: isPending && id !== "" };
}
