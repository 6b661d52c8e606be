import { Code, type TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";
import type { Reason } from "../base/reasons.js";

/** The plugin could not be brought up, for a reason that its operator or author can mend. */
export function startFailure(message: string, reason: Reason = "START_FAILED"): TenonError {
  return brokerError(reason, message, { code: Code.FailedPrecondition });
}

export function pluginDown(name: string, state: string, why = ""): TenonError {
  const is = state === "failed" ? "has failed" : `is ${state}`;
  return brokerError("PLUGIN_DOWN", `Plugin ${name} ${is}${why && `: ${why}`}`);
}

export function protocolViolation(message: string): TenonError {
  return brokerError("PROTOCOL_VIOLATION", message);
}
