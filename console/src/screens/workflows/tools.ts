// The tools that a step can call.
import { useEffect, useMemo } from "react";
import { type Tool, ToolService } from "#gen/tools";
import { usePagedRpc, useRpc } from "../../api/queries.js";

const { listTools } = ToolService.method;

/** Every tool, without its schemas. The pages come one after another. */
export function useToolIndex(): { data: Tool[] | undefined; error: unknown; refetch(): unknown } {
  const { data, error, refetch, hasNextPage, isFetching, fetchNextPage } = usePagedRpc(
    listTools,
    { brief: true },
    "tools",
  );
  const count = data?.length;
  useEffect(() => {
    if (count && hasNextPage && !isFetching && !error) void fetchNextPage({ cancelRefetch: false });
  }, [count, hasNextPage, isFetching, error, fetchNextPage]);
  return { data, error, refetch };
}

export function useToolTitles(): (id: string) => string {
  const { data } = useToolIndex();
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

export function categoryOf({ id, definition }: Tool): string {
  return definition?.category || (id.split(".")[0] ?? "");
}
