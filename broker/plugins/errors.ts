import { Code, TenonError } from "#sdk/errors";

/** The plugin could not be brought up, for a reason that its operator or author can mend. */
export function startFailure(message: string, reason = "START_FAILED"): TenonError {
  return new TenonError(Code.FailedPrecondition, message, { reason });
}

export function pluginDown(name: string, state: string, why = ""): TenonError {
  const is = state === "failed" ? "has failed" : `is ${state}`;
  return new TenonError(Code.Unavailable, `Plugin ${name} ${is}${why && `: ${why}`}`, {
    reason: "PLUGIN_DOWN",
  });
}

export function protocolViolation(message: string): TenonError {
  return new TenonError(Code.Internal, message, { reason: "PROTOCOL_VIOLATION" });
}
