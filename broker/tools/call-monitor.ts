import type { TenonError } from "#sdk/errors";
import type { Principal } from "../policy/access/principal.js";
import type { OpenCall } from "./open-call.js";
import type { Tool } from "./tool.js";

/** A call that passed every check. */
export interface MonitoredCall {
  readonly call: OpenCall;
  readonly tool: Tool;
  /** By `performance.now()`. */
  readonly startedAt: number;
}

export interface RefusedCall {
  /** As the caller gave it, so of any length. */
  readonly toolId: string;
  /** Absent when no tool has that id. */
  readonly tool: Tool | undefined;
  readonly principal: Principal;
  readonly operationId: string | undefined;
  readonly traceparent: string;
}

/**
 * Hears of every tool call, before its caller does: `refused`, or `started` and then `ended`.
 * It runs on the path of each call, so it must be quick, and must not throw.
 */
export interface CallMonitor {
  started?(call: MonitoredCall): void;
  ended?(call: MonitoredCall, error: TenonError | undefined): void;
  refused(call: RefusedCall, error: TenonError): void;
}
