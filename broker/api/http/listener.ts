import type { IncomingMessage, ServerResponse } from "node:http";
import type { Logger } from "pino";
import type { Listeners } from "../../base/listeners.js";
import { type Endpoint, listenOn, type TlsIdentity } from "../../base/network/endpoint.js";
import { createHttpServer } from "../../base/network/http.js";
import { deferred } from "../../base/waiting.js";

/** It answers for its own failures. Once it has refused what it can, it waits for `serving`. */
export type HttpHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  serving: Promise<void>,
) => void;

export interface HttpListener {
  /** The scheme, host and port. */
  readonly url: string;
  /** Until then the list of tools is incomplete, and many clients never ask twice. */
  setServing(): void;
  close(): void;
}

interface HttpOptions {
  readonly endpoint: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly renewals: Listeners<TlsIdentity>;
  /** What is served, for the error if it cannot be. */
  readonly what: string;
  readonly log: Logger;
}

/** Longer than clients and proxies keep an idle connection, so that none sends on one that is closing. */
const KEEP_ALIVE_MS = 75_000;

export async function listenOnHttp(
  handle: HttpHandler,
  { endpoint, tls, renewals, what, log }: HttpOptions,
): Promise<HttpListener> {
  const serving = deferred<void>();
  const server = createHttpServer(tls, renewals);
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  server.on("request", (request, response) => {
    const begin = (): void => handle(request, response, serving.promise);
    // The response to a pipelined request has no socket yet, and without one would never tell of its end.
    if (response.socket) begin();
    else response.once("socket", () => process.nextTick(begin));
  });
  const address = await listenOn(server, endpoint, what);
  server.on("error", (error) => log.error({ err: error }, "accept_failed"));
  return {
    url: `${tls ? "https" : "http"}://${address}`,
    setServing: serving.resolve,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
