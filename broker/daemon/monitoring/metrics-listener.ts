import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Listeners } from "../../base/listeners.js";
import { type Endpoint, listenOn, type TlsIdentity } from "../../base/network/endpoint.js";
import { bearerToken, createHttpServer, isLocal } from "../../base/network/http.js";

interface MetricsOptions {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly renewals: Listeners<TlsIdentity>;
  /** Without a token, only requests from this machine are served. */
  readonly token: string | undefined;
}

interface Answer {
  readonly status: number;
  readonly text: string;
  readonly headers?: Record<string, string>;
}

const PATH = "/metrics";

export async function listenForScrapes(
  { endpoint, tls, renewals, token }: MetricsOptions,
  registry: Registry,
  log: Logger,
): Promise<{ url: string; close(): void }> {
  /** Scrapes that overlap share one reading. */
  let reading: Promise<Answer> | undefined;
  const read = async (): Promise<Answer> => {
    try {
      return {
        status: 200,
        text: await registry.metrics(),
        headers: { "content-type": registry.contentType },
      };
    } catch (err) {
      log.error({ err }, "scrape_failed");
      return { status: 500, text: "The metrics cannot be read; the daemon's log says why\n" };
    }
  };
  const scrape = (): Promise<Answer> => {
    reading ??= read().finally(() => {
      reading = undefined;
    });
    return reading;
  };
  const server = createHttpServer(tls, renewals).on("request", async (request: IncomingMessage, response) => {
    const { status, text, headers } = refusalOf(request, token) ?? (await scrape());
    response.writeHead(status, { "content-type": "text/plain; charset=utf-8", ...headers }).end(text);
  });
  const address = await listenOn(server, endpoint, "Metrics");
  server.on("error", (err) => log.error({ err }, "metrics_accept_failed"));
  return {
    url: `${tls ? "https" : "http"}://${address}${PATH}`,
    close: () => server.close().closeAllConnections(),
  };
}

function refusalOf(
  { headers, method, url = "" }: IncomingMessage,
  token: string | undefined,
): Answer | undefined {
  if (token === undefined && !isLocal(headers)) {
    return {
      status: 403,
      text: "A request through a proxy or by another host name needs metrics.token set\n",
    };
  }
  if (token !== undefined && !hasToken(headers, token)) {
    const text = 'Send "Authorization: Bearer TOKEN", with the secret of metrics.token\n';
    return { status: 401, text, headers: { "www-authenticate": 'Bearer realm="tenon"' } };
  }
  if (url.split("?", 1)[0] !== PATH) return { status: 404, text: `Metrics are at ${PATH}\n` };
  if (method === "GET" || method === "HEAD") return undefined;
  return { status: 405, text: "Use GET\n", headers: { allow: "GET, HEAD" } };
}

function hasToken(headers: IncomingHttpHeaders, token: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(bearerToken(headers) ?? ""), digest(token));
}
