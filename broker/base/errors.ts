import { Code, messageOf, TenonError, type TenonErrorOptions } from "#sdk/errors";
import { REASONS, type Reason } from "./reasons.js";

interface BrokerErrorOptions extends Omit<TenonErrorOptions, "reason"> {
  /** For the few reasons that come with more than one code. */
  readonly code?: Code;
}

export function brokerError(reason: Reason, message: string, options: BrokerErrorOptions = {}): TenonError {
  const [usualCode] = REASONS[reason];
  return new TenonError(options.code ?? Code[usualCode], message, { ...options, reason });
}

/** The same failure, with another message or another answer to whether it may have run. */
export function amended(error: TenonError, change: { message?: string; mayHaveRun?: boolean }): TenonError {
  const { code, reason, violations, detailsJson, cause } = error;
  const { message = error.message, mayHaveRun = error.mayHaveRun } = change;
  return new TenonError(code, message, { reason, violations, detailsJson, mayHaveRun, cause });
}

export function hasReason(error: unknown, ...reasons: Reason[]): boolean {
  return error instanceof TenonError && reasons.includes(error.reason as Reason);
}

export function cancelled(message: string): TenonError {
  return brokerError("CANCELLED", message);
}

export function callNotOpen(): TenonError {
  const message = "The call that this is for has ended, or was never this caller's";
  return brokerError("CALL_NOT_OPEN", message);
}

export function invalidRequest(message: string): TenonError {
  return brokerError("INVALID_REQUEST", message);
}

/** An expression that could not be evaluated on these values. */
export function badExpression(message: string): TenonError {
  return brokerError("EXPRESSION_FAILED", message);
}

export function tooLarge(message: string, { mayHaveRun = false } = {}): TenonError {
  return brokerError("PAYLOAD_TOO_LARGE", message, { mayHaveRun });
}

/** Anything but a TenonError is a fault of the broker's own. */
export function asBrokerError(thrown: unknown): TenonError {
  if (thrown instanceof TenonError) return thrown;
  return brokerError("BROKER_FAULT", messageOf(thrown), { cause: thrown });
}
