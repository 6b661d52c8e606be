import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { type Tool, ToolService } from "#gen/tools";
import { call } from "../../api/client.js";
import { invalidate, keyOf, queryClient } from "../../api/queries.js";
import { useStream } from "../../api/streams.js";

const { listTools, watchTools } = ToolService.method;

/** Every tool that the session may call, without schemas. */
export function useAllTools(): UseQueryResult<Tool[]> {
  return useQuery({
    queryKey: [...keyOf(listTools), "all"],
    queryFn: async ({ signal }) => {
      const tools: Tool[] = [];
      let pageToken = "";
      do {
        const page = await call(listTools, { brief: true, pageToken }, { signal });
        tools.push(...page.tools);
        pageToken = page.nextPageToken;
      } while (pageToken);
      return tools;
    },
    // `useLiveTools` says when it is stale.
    staleTime: Infinity,
    structuralSharing: false,
  });
}

/** Has the tools read again whenever they change. */
export function useLiveTools(): void {
  const readAgain = async (): Promise<void> => {
    // A first read that is under way would not be made again, and may have missed the change.
    await queryClient.cancelQueries({ queryKey: keyOf(ToolService) });
    await invalidate(ToolService);
  };
  useStream(watchTools, {}, { onMessage: readAgain });
}
