import type { TenonError } from "#sdk/errors";

export interface SpanStart {
  readonly name: string;
  /** A "server" answers a request, and a "consumer" takes work from the queue. */
  readonly kind: "server" | "consumer";
  /** The parent's. Without a sound one, the span begins a trace. */
  readonly traceparent: string;
  readonly attributes: Readonly<Record<string, string | number | undefined>>;
}

export interface OpenSpan {
  /** For whatever is done within it. */
  readonly traceparent: string;
  end(error?: TenonError): void;
}

/** What the broker needs of a tracing library, so that only one file loads one. */
export interface Tracing {
  start(span: SpanStart): OpenSpan;
}
