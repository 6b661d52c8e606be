import { create } from "@bufbuild/protobuf";
import { type Progress, ProgressSchema } from "#gen/tools";
import type { Limits } from "../base/config/limits.js";
import type { Approvals } from "../policy/approvals/approvals.js";
import type { Entry } from "./entry.js";
import type { OpenCall } from "./open-call.js";
import type { Tool, ToolProvider } from "./tool.js";

interface ApprovalDeps {
  readonly approvals: Approvals;
  readonly limits: Limits;
  pluginOf(principalId: string): ToolProvider | undefined;
}

/** Holds a call until a person has decided. The tool's own timeout is for its work, and so begins after the wait. */
export async function awaitApproval(
  entry: Entry,
  tool: Tool,
  onProgress: (progress: Progress) => void,
  deps: ApprovalDeps,
): Promise<void> {
  const { approvals, limits } = deps;
  const { signal, request, shownInput } = entry;
  // Admission comes before the call is opened, which is done once this has yielded.
  await undefined;
  signal.throwIfAborted();
  const call = entry.call as OpenCall;
  const { caller, stackId, operationId } = call;
  const { timeoutMs } = tool.definition;
  if (timeoutMs) call.retime(Math.min(limits.callTimeoutMs, request.timeoutMs ?? Infinity), undefined);
  // A plugin may send its own secret to a tool, and an approver has no business with it.
  const inputJson = deps.pluginOf(caller.senderId)?.redact?.(shownInput, false) ?? shownInput;
  const question = { caller, tool, stackId, inputJson, verdict: entry.verdict };
  const tell = (message: string): void => onProgress(create(ProgressSchema, { message }));
  entry.approval = await (operationId === undefined
    ? approvals.wait(question, { signal, deadline: call.deadline, tell })
    : approvals.take(question, operationId));
  if (entry.approval?.denial) throw entry.approval.denial;
  if (timeoutMs) call.retime(Math.min(timeoutMs, call.deadline - Date.now()), undefined);
}
