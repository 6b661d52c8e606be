import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type StepOutline, type WorkflowProblem, WorkflowService } from "#gen/workflows";
import type { TenonError } from "#sdk/errors";
import { call } from "../../api/client.js";
import { keyOf } from "../../api/queries.js";
import { useAllTools } from "../tools/queries.js";

export interface Check {
  readonly problems: readonly WorkflowProblem[];
  readonly warnings: readonly string[];
  /** From the last text whose steps the daemon could read. */
  readonly outlines: readonly StepOutline[];
  /** False while the answer is still that to an earlier text. */
  readonly isCurrent: boolean;
  readonly error: TenonError | null;
}

const { checkWorkflow } = WorkflowService.method;
const PAUSE_MS = 200;
const NONE: readonly never[] = [];

/** What the daemon makes of a workflow's text, asked whenever the typing pauses or the tools change. */
export function useCheck(text: string): Check {
  const [yaml] = useDebouncedValue(text, PAUSE_MS);
  const toolsReadAt = useAllTools().dataUpdatedAt;
  const { data, error, isPlaceholderData } = useQuery({
    queryKey: [...keyOf(checkWorkflow), yaml, toolsReadAt],
    queryFn: ({ signal }) => call(checkWorkflow, { source: { yaml }, listProblems: true }, { signal }),
    placeholderData: keepPreviousData,
    // Each pause makes another text, and none is worth keeping.
    gcTime: 0,
  });
  const [outlines, setOutlines] = useState<readonly StepOutline[]>(NONE);
  if (data && data.steps.length > 0 && data.steps !== outlines) setOutlines(data.steps);
  return {
    problems: data?.problems ?? NONE,
    warnings: data?.warnings ?? NONE,
    outlines,
    isCurrent: yaml === text && data !== undefined && !isPlaceholderData,
    error,
  };
}
