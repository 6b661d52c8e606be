import type { UseQueryResult } from "@tanstack/react-query";
import { type GetMemoryResponse, MemoryService } from "#gen/memory";
import { useRpc } from "../../api/queries.js";
import { useIdentity } from "../../api/session.js";
import { useStack } from "./stack.js";

/** The operator also gets one that is hidden. */
export function useMemory(id: string): UseQueryResult<GetMemoryResponse> {
  const includeDistrusted = useIdentity().principal === "operator";
  return useRpc(MemoryService.method.getMemory, { id, stackId: useStack(), includeDistrusted });
}
