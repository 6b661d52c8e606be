import type { Dispatcher } from "../../tools/dispatcher.js";
import type { OperationKind } from "./kind.js";

/** A tool call in the background. It takes the same path, and passes the same checks, as any other. */
export function toolKind(dispatcher: Dispatcher, concurrency: number): OperationKind {
  return {
    concurrency,
    run: ({ id, name, inputJson, stackId, timeoutMs, thinkingMode, workflowStateJson, ...operation }) =>
      dispatcher.call(
        { tool: name, inputJson, timeoutMs, thinkingMode },
        {
          principal: operation.caller.principal,
          traceparent: operation.caller.call?.traceparent,
          patient: true,
          operation: { id, stackId, workflowStateJson },
        },
        {
          signal: operation.signal,
          onProgress: ({ done, total, message }) => operation.progress(done, total, message),
        },
      ),
  };
}
