import { create } from "@bufbuild/protobuf";
import { type Failure, FailureSchema } from "./gen/tenon/v1/tools_pb.js";
import { messageOf } from "./message-of.js";

export { messageOf };

/** The gRPC status codes. */
export enum Code {
  Cancelled = 1,
  Unknown = 2,
  InvalidArgument = 3,
  DeadlineExceeded = 4,
  NotFound = 5,
  AlreadyExists = 6,
  PermissionDenied = 7,
  ResourceExhausted = 8,
  FailedPrecondition = 9,
  Aborted = 10,
  OutOfRange = 11,
  Unimplemented = 12,
  Internal = 13,
  Unavailable = 14,
  DataLoss = 15,
  Unauthenticated = 16,
}

export interface Violation {
  /** A JSON Pointer into the input or output. */
  readonly path: string;
  readonly message: string;
}

export interface TenonErrorOptions {
  /** A stable name for the cause, such as `Reason.ToolNotFound`. The broker sets it. */
  reason?: string;
  violations?: readonly Violation[];
  /** Anything more that a caller can act on, as JSON text. */
  detailsJson?: string;
  /** False means that no plugin saw the call, so a retry is safe. The broker sets it. */
  mayHaveRun?: boolean;
  cause?: unknown;
}

/** Every failure in Tenon. A tool throws one to choose the code that its caller sees. */
export class TenonError extends Error {
  override readonly name = "TenonError";
  readonly code: Code;
  readonly reason: string;
  readonly violations: readonly Violation[];
  readonly detailsJson: string;
  readonly mayHaveRun: boolean;

  constructor(code: Code, message: string, options: TenonErrorOptions = {}) {
    super(message, "cause" in options ? { cause: options.cause } : undefined);
    this.code = code;
    this.reason = options.reason ?? "";
    this.violations = options.violations ?? [];
    this.detailsJson = options.detailsJson ?? "";
    this.mayHaveRun = options.mayHaveRun ?? false;
  }

  /** Converts anything thrown. What is not a TenonError already gets `code`. */
  static from(thrown: unknown, code: Code = Code.Unknown): TenonError {
    if (thrown instanceof TenonError) return thrown;
    return new TenonError(code, messageOf(thrown), { cause: thrown });
  }
}

/** The code as gRPC spells it, such as NOT_FOUND. */
export function codeName(code: Code): string {
  return Code[code].replace(/\B[A-Z]/g, "_$&").toUpperCase();
}

export function toFailure(error: TenonError): Failure {
  const { code, message, reason, detailsJson, mayHaveRun } = error;
  const violations = error.violations.map(({ path, message }) => ({ path, message }));
  return create(FailureSchema, { code, message, reason, violations, detailsJson, mayHaveRun });
}

export function fromFailure(failure: Failure): TenonError {
  const { code, message, reason, detailsJson, mayHaveRun } = failure;
  const violations = failure.violations.map(({ path, message }) => ({ path, message }));
  return new TenonError(code in Code ? code : Code.Unknown, message, {
    reason,
    violations,
    detailsJson,
    mayHaveRun,
  });
}
