import { Code, type TenonError } from "#sdk/errors";

export interface SpanStart {
  readonly name: string;
  /** A "server" answers a request, and a "consumer" takes work from the queue. */
  readonly kind: "server" | "consumer";
  /** The parent span's traceparent. Without a valid one, the span starts a new trace. */
  readonly traceparent: string;
  readonly attributes: Readonly<Record<string, string | number | undefined>>;
}

export interface OpenSpan {
  /** The traceparent for the work that is done within this span. */
  readonly traceparent: string;
  end(error?: TenonError): void;
}

/** What the broker needs of a tracing library, so that only one file loads one. */
export interface Tracing {
  start(span: SpanStart): OpenSpan;
}

interface TraceContext {
  readonly traceId: string;
  readonly spanId: string;
  readonly traceFlags: number;
}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})$/;

export type Outcome = "ok" | "failed" | "timeout" | "cancelled" | "refused";

const MAX_LABEL_LENGTH = 200;

/** Reads a W3C traceparent, which is passed on even when no tracing library is loaded. */
export function parseTraceparent(text: string): TraceContext | undefined {
  const [, traceId, spanId, flags] = TRACEPARENT.exec(text) ?? [];
  return traceId && spanId && flags ? { traceId, spanId, traceFlags: Number.parseInt(flags, 16) } : undefined;
}

export function formatTraceparent({ traceId, spanId, traceFlags }: TraceContext): string {
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`;
}

/** Returns the value if it is a valid traceparent. The standard says to ignore a malformed one. */
export function validTraceparent(value: unknown): string | undefined {
  return typeof value === "string" && TRACEPARENT.test(value) ? value : undefined;
}

/** Returns the outcome of work that was started, and so was not refused. */
export function outcomeOf(error: TenonError | undefined): Outcome {
  if (!error) return "ok";
  if (error.code === Code.DeadlineExceeded) return "timeout";
  return error.code === Code.Cancelled ? "cancelled" : "failed";
}

/** Only an error's reason is recorded, since its message may quote a payload. */
export function reasonOf({ reason, code }: TenonError): string {
  return reason ? clipped(reason) : (Code[code] ?? "Unknown").replace(/\B[A-Z]/g, "_$&").toUpperCase();
}

/** The result is a copy, because a slice would keep the whole of a long text in memory. */
export function clipped(text: string): string {
  return Buffer.from(text.slice(0, MAX_LABEL_LENGTH)).toString();
}
