import { ConnectError } from "@connectrpc/connect";
import { FailureSchema } from "#gen/tools";
import { Code, fromFailure, TenonError } from "#sdk/errors";
import { Reason } from "#sdk/reasons";

/** The daemon sends a Failure with each error. Without one, the request was cancelled or got no answer of its. */
export function toTenonError(thrown: unknown): TenonError {
  if (thrown instanceof TenonError) return thrown;
  const error = ConnectError.from(thrown);
  const [failure] = error.findDetails(FailureSchema);
  if (failure) return fromFailure(failure);
  const code = error.code as number as Code;
  if (code === Code.Cancelled) return new TenonError(code, "Cancelled", { reason: Reason.Cancelled });
  if (code === Code.Unimplemented || code === Code.PermissionDenied)
    return new TenonError(code, `The request was turned away (${error.rawMessage})`, { cause: thrown });
  return new TenonError(Code.Unavailable, "The daemon did not answer. What was asked may have been done.", {
    reason: Reason.NoDaemon,
    mayHaveRun: true,
    cause: thrown,
  });
}

export function hasReason(error: unknown, ...reasons: string[]): boolean {
  return error instanceof TenonError && reasons.includes(error.reason);
}
