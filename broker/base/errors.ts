import { Code, messageOf, TenonError } from "#sdk/errors";

export function cancelled(message: string): TenonError {
  return new TenonError(Code.Cancelled, message, { reason: "CANCELLED" });
}

export function callNotOpen(): TenonError {
  const message = "The call that this is for has ended, or was never this caller's";
  return new TenonError(Code.FailedPrecondition, message, { reason: "CALL_NOT_OPEN" });
}

export function invalidRequest(message: string): TenonError {
  return new TenonError(Code.InvalidArgument, message, { reason: "INVALID_REQUEST" });
}

export function tooLarge(message: string, { mayHaveRun = false } = {}): TenonError {
  return new TenonError(Code.ResourceExhausted, message, { reason: "PAYLOAD_TOO_LARGE", mayHaveRun });
}

/** Anything but a TenonError is a fault of the broker's own. */
export function asBrokerError(thrown: unknown): TenonError {
  if (thrown instanceof TenonError) return thrown;
  return new TenonError(Code.Internal, messageOf(thrown), { reason: "BROKER_FAULT", cause: thrown });
}
