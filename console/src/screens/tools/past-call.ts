import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { CallLogService } from "#gen/calls";
import { OperationService } from "#gen/operations";
import { messageOf } from "#sdk/errors";
import { call } from "../../api/client.js";
import { jsonProblem } from "../../text/json.js";

/** What is left of a past call to fill the form with. */
export interface PastCall {
  readonly inputJson?: string;
  readonly stackId?: string;
  /** Why the input is missing, or is not what was sent. */
  readonly caveat?: string;
}

export function usePastCall(tool: string, id: string | undefined): UseQueryResult<PastCall> {
  return useQuery({
    queryKey: ["past call", tool, id],
    queryFn: ({ signal }) => readPastCall(tool, id ?? "", signal),
    enabled: id !== undefined,
    staleTime: Infinity,
    gcTime: 0,
  });
}

async function readPastCall(tool: string, id: string, signal: AbortSignal): Promise<PastCall> {
  try {
    const [record] = (await call(CallLogService.method.getCall, { id }, { signal })).calls;
    if (record?.tool !== tool) return { caveat: `That was a call of ${record?.tool}, not of this tool.` };
    const { input, stackId, operationId } = record;
    if (operationId && jsonProblem(input)) {
      // The operation may have been deleted since, and may be that of a call above this one.
      const operation = await call(
        OperationService.method.getOperation,
        { id: operationId },
        { signal },
      ).catch(() => undefined);
      if (operation?.kind === "tool" && operation.name === tool)
        return withCaveat(operation.inputJson || "{}", operation.stackId);
    }
    return withCaveat(input, stackId);
  } catch (error) {
    return { caveat: `That call could not be read: ${messageOf(error)}` };
  }
}

function withCaveat(inputJson: string, stackId: string | undefined): PastCall {
  if (!inputJson)
    return {
      stackId,
      caveat:
        "That call's input was not kept. To keep a tool's inputs, name it under history.payloads in config.yaml.",
    };
  if (jsonProblem(inputJson))
    return { inputJson, stackId, caveat: "Only the start of that call's input was kept. Complete it first." };
  const caveat = /\[secret\]|\$\{secret:/.test(inputJson)
    ? "That call's input had secrets, which were not kept. Replace their placeholders first."
    : undefined;
  return { inputJson, stackId, caveat };
}
