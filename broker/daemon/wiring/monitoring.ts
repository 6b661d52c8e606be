import { validateHeaderName, validateHeaderValue } from "node:http";
import { Code, messageOf, type TenonError } from "#sdk/errors";
import type { MetricsSection } from "../../base/config/config-schema.js";
import { readSecret, type SecretReference } from "../../base/config/secrets.js";
import { brokerError } from "../../base/errors.js";
import { isLoopback, parseEndpoint, tlsFor } from "../../base/network/endpoint.js";
import type { Tracing } from "../../base/tracing.js";
import type { Base } from "./base.js";
import type { Deps } from "./services.js";

/** Loads nothing, and gives nothing, unless tracing is configured. */
export async function openTracing({
  config,
  log,
  defer,
}: Pick<Base, "config" | "log" | "defer">): Promise<Tracing | undefined> {
  if (!config.tracing) return undefined;
  const { endpoint, headers, sample_ratio, service_name } = config.tracing;
  const options = {
    url: tracesUrl(endpoint),
    headers: Object.fromEntries(Object.entries(headers).map(readHeader)),
    sampleRatio: sample_ratio,
    serviceName: service_name,
  };
  const { OtlpTracing } = await import("../monitoring/otlp-tracing.js");
  const tracing = new OtlpTracing(options, log);
  defer(() => tracing.close());
  return tracing;
}

/** Loads nothing unless metrics are configured. */
export async function serveMetrics(deps: Deps): Promise<void> {
  const { config, log, defer } = deps;
  if (!config.metrics) return;
  const endpoint = parseEndpoint(config.metrics.listen, "metrics.listen");
  const token = readToken(config.metrics);
  if (token === undefined && !isLoopback(endpoint.host)) {
    throw invalid("metrics.token", `it has to be set, since ${endpoint.host} is not a loopback address`);
  }
  const plan = { endpoint, token, renewals: deps.renewals, tls: tlsFor(endpoint, config.tls) };
  const { collectMetrics } = await import("../monitoring/metrics.js");
  const { listenForScrapes } = await import("../monitoring/metrics-listener.js");
  const { url, close } = await listenForScrapes(plan, collectMetrics(deps), log);
  defer(close);
  log.info({ url }, "metrics_listening");
}

/** An address with no path is a collector's, as in OTEL_EXPORTER_OTLP_ENDPOINT. */
function tracesUrl(endpoint: string): string {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw invalid("tracing.endpoint", "it takes an http or https URL, such as http://127.0.0.1:4318");
  }
  if (url.pathname === "/") url.pathname = "/v1/traces";
  return url.href;
}

function readToken({ token }: MetricsSection): string | undefined {
  if (!token) return undefined;
  return explained("metrics.token", () => {
    const value = readSecret(token, process.env).trim();
    if (/^[!-~]+$/.test(value)) return value;
    throw new Error("it has to be one word of printable ASCII");
  });
}

function readHeader([name, secret]: [string, SecretReference]): [string, string] {
  return explained(`tracing.headers.${name}`, () => {
    const value = readSecret(secret, process.env).trim();
    validateHeaderName(name);
    validateHeaderValue(name, value);
    return [name, value];
  });
}

function explained<Value>(key: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw invalid(key, messageOf(error));
  }
}

function invalid(key: string, why: string): TenonError {
  return brokerError("INVALID_CONFIG", `${key} in config.yaml: ${why}`, { code: Code.FailedPrecondition });
}
