import { Code, TenonError } from "#sdk/errors";
import { brokerError } from "../base/errors.js";

/** The plugin could not be brought up, for a reason that its operator or author can mend. */
export function startFailure(message: string, reason = "START_FAILED"): TenonError {
  return new TenonError(Code.FailedPrecondition, message, { reason });
}

export function pluginDown(name: string, state: string, why = ""): TenonError {
  const is = state === "failed" ? "has failed" : `is ${state}`;
  return brokerError("PLUGIN_DOWN", `Plugin ${name} ${is}${why && `: ${why}`}`);
}

export function protocolViolation(message: string): TenonError {
  return brokerError("PROTOCOL_VIOLATION", message);
}
