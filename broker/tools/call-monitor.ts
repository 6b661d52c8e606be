import type { TenonError } from "#sdk/errors";
import type { Json } from "../base/json/binary.js";
import type { Caller } from "../policy/access/caller.js";
import type { Settled } from "../policy/approvals/approvals.js";
import { CALL_TOOL, type Refusals } from "../policy/audit/refusals.js";
import type { Verdict } from "../policy/rules/rules.js";
import type { ReadTracker } from "../policy/trust/read-tracker.js";
import type { OpenCall } from "./open-call.js";
import type { Tool } from "./tool.js";

/** What admission has learnt of a call. */
export interface Entrance {
  /** Empty unless the input has been checked. A workflow's secrets are placeholders in it. */
  readonly shownInput: string;
  readonly hasSecrets: boolean;
  readonly verdict: Verdict | undefined;
  readonly approval: Settled | undefined;
}

/** A call that passed every check. */
export interface MonitoredCall {
  readonly entry: Entrance;
  readonly call: OpenCall;
  readonly tool: Tool;
  /** By `performance.now()`. */
  readonly startedAt: number;
}

export interface RefusedCall {
  /** This is the id that the caller gave, so it may be of any length. */
  readonly toolId: string;
  /** Absent when no tool has that id. */
  readonly tool: Tool | undefined;
  readonly caller: Caller;
  readonly operationId: string | undefined;
  readonly entry?: Entrance;
}

/**
 * Hears of every tool call, before its caller does: `refused`, or `started` and then `ended`.
 * It runs on the path of each call, so it must be quick.
 */
export interface CallMonitor {
  started?(call: MonitoredCall): void;
  ended?(call: MonitoredCall, error: TenonError | undefined, output?: Json): void;
  refused(call: RefusedCall, error: TenonError): void;
}

/** Puts refused calls in the audit log. */
export function auditRefusals(refusals: Refusals): CallMonitor {
  return {
    refused: ({ caller, toolId, entry }, error) =>
      refusals.notice(error, { caller, action: CALL_TOOL, tool: toolId, rule: entry?.verdict?.rule }),
    // A call that waits for its plugin is admitted again if its tool changes, and may be refused then.
    ended({ call, tool }, error) {
      if (error && !call.sent)
        refusals.notice(error, { caller: call.caller, action: CALL_TOOL, tool: tool.id });
    },
  };
}

/** Counts a call as a read from the tool's plugin. It does so from the start, since progress and errors carry text too. */
export function trackReads(reads: ReadTracker): CallMonitor {
  return {
    started: ({ call, tool }) => reads.noteCall(call.caller, tool.id, tool.provider.principalId),
    refused() {},
  };
}
