import { TenonError } from "#sdk/errors";

/** The same failure, with where it happened before its message. */
export function inContext(context: string, error: TenonError): TenonError {
  const { code, message, reason, violations, detailsJson, mayHaveRun } = error;
  return new TenonError(code, `${context}: ${message}`, { reason, violations, detailsJson, mayHaveRun });
}
