import type { UseQueryResult } from "@tanstack/react-query";
import { AdminService, type ListPluginsResponse } from "#gen/admin";
import { useRpc } from "../../api/queries.js";

/** Health and withheld tools change with no event, and a stream would take one of the browser's few connections. */
export const POLL_MS = 3000;

export function usePlugins(): UseQueryResult<ListPluginsResponse> {
  return useRpc(AdminService.method.listPlugins, {}, { pollMs: POLL_MS });
}
