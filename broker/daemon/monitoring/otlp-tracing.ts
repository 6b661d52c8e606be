import { ROOT_CONTEXT, SpanKind, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  type SpanExporter,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import type { Logger } from "pino";
import { messageOf } from "#sdk/errors";
import {
  formatTraceparent,
  type OpenSpan,
  parseTraceparent,
  reasonOf,
  type SpanStart,
  type Tracing,
} from "../../base/tracing.js";
import { VERSION } from "../../base/version.js";
import { within } from "../../base/waiting.js";

interface OtlpOptions {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly sampleRatio: number;
  readonly serviceName: string;
}

const KINDS = { server: SpanKind.SERVER, consumer: SpanKind.CONSUMER };
const BATCHING = { scheduledDelayMillis: 1000, maxQueueSize: 8192 };
const LAST_EXPORT_MS = 500;

/** Sends spans to a collector in the background. Those that it cannot take are dropped. */
export class OtlpTracing implements Tracing {
  readonly #provider: TracerProvider;
  readonly #tracer: Tracer;
  #isFailing = false;

  constructor({ url, headers, sampleRatio, serviceName }: OtlpOptions, log: Logger) {
    const exporter = this.#watched(new OTLPTraceExporter({ url, headers }), log);
    const service = resourceFromAttributes({ "service.name": serviceName, "service.version": VERSION });
    this.#provider = new TracerProvider({
      resource: defaultResource().merge(service),
      sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(sampleRatio) }),
      spanProcessors: [new BatchSpanProcessor({ exporter, ...BATCHING })],
    });
    this.#tracer = this.#provider.getTracer("tenon", VERSION);
  }

  start({ name, kind, traceparent, attributes }: SpanStart): OpenSpan {
    const parent = parseTraceparent(traceparent);
    const context = parent ? trace.setSpanContext(ROOT_CONTEXT, { ...parent, isRemote: true }) : ROOT_CONTEXT;
    const span = this.#tracer.startSpan(name, { kind: KINDS[kind], attributes }, context);
    return {
      traceparent: formatTraceparent(span.spanContext()),
      end(error) {
        if (error) span.setAttribute("error.type", reasonOf(error)).setStatus({ code: SpanStatusCode.ERROR });
        span.end();
      },
    };
  }

  /** Gives the last spans a moment to go out, unless the collector is known to be down. */
  async close(): Promise<void> {
    const flushed = this.#provider.shutdown().catch(() => {});
    if (!this.#isFailing) await within(LAST_EXPORT_MS, flushed);
  }

  /** Logs when exports begin to fail and when they recover, rather than each one. */
  #watched(exporter: SpanExporter, log: Logger): SpanExporter {
    return {
      shutdown: () => exporter.shutdown(),
      export: (spans, done) =>
        exporter.export(spans, (result) => {
          const { error } = result;
          if (error && !this.#isFailing) log.warn({ cause: messageOf(error) }, "trace_export_failed");
          if (!error && this.#isFailing) log.info("trace_export_recovered");
          this.#isFailing = error !== undefined;
          done(result);
        }),
    };
  }
}
