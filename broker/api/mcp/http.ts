import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Logger } from "pino";
import type { Limits } from "../../base/config/limits.js";
import { type Endpoint, listenOn, type TlsIdentity } from "../../base/network/endpoint.js";
import { createHttpServer } from "../../base/network/http.js";
import { deferred, whenAborted } from "../../base/waiting.js";
import type { Credential } from "../../policy/access/credentials.js";
import { Turns } from "../turns.js";
import type { BackendDeps } from "./http-backend.js";
import { HttpClient } from "./http-client.js";
import { authenticate, checkHostAndOrigin, type GuardRules, tokenRefusal } from "./http-guard.js";
import { Menus } from "./http-menus.js";
import { Refusal } from "./http-messages.js";

interface HttpDeps extends BackendDeps {
  readonly rules: GuardRules;
  readonly limits: Limits;
  readonly log: Logger;
}

const PATH = "/mcp";
const AUDITED_STATUSES: Readonly<Record<number, string>> = { 401: "BAD_TOKEN", 403: "HOST_OR_ORIGIN" };
/** Longer than clients and proxies keep an idle connection, so that none sends on one that is closing. */
const KEEP_ALIVE_MS = 75_000;

/** MCP's Streamable HTTP transport. Requests wait from `listen` until `setServing`. */
export class McpListener {
  readonly #deps: HttpDeps;
  readonly #server: Server;
  readonly #scheme: string;
  readonly #turns = new Turns();
  readonly #menus = new Menus();
  readonly #clients = new Map<Credential, HttpClient>();
  readonly #serving = deferred<void>();

  constructor(tls: TlsIdentity | undefined, deps: HttpDeps) {
    this.#deps = deps;
    this.#scheme = tls ? "https" : "http";
    this.#server = createHttpServer(tls);
    this.#server.keepAliveTimeout = KEEP_ALIVE_MS;
    this.#server.on("request", (request, response) => {
      this.#serve(request, response).catch((error: unknown) => this.#fail(response, error));
    });
  }

  /** Gives the URL. */
  async listen(endpoint: Endpoint): Promise<string> {
    const address = await listenOn(this.#server, endpoint, "MCP");
    this.#server.on("error", (error) => this.#deps.log.error({ err: error }, "mcp_accept_failed"));
    return `${this.#scheme}://${address}${PATH}`;
  }

  setServing(): void {
    this.#serving.resolve();
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, url = "" } = request;
    const { rules } = this.#deps;
    checkHostAndOrigin(headers, rules);
    const [path, query = ""] = url.split("?");
    if (path !== PATH && path !== `${PATH}/`) throw new Refusal(404, `MCP is served at ${PATH}`);
    if (headers.origin !== undefined) {
      allowPage(headers.origin, response);
      if (request.method === "OPTIONS") return answerPreflight(request, response);
    }
    // Until then the list of tools is incomplete, and many clients never ask twice.
    await this.#serving.promise;
    const credential = await authenticate(headers, rules);
    await this.#turns.wait(credential.principal.id);
    if (response.destroyed) return;
    if (credential.revoked.aborted) throw tokenRefusal(credential.revoked.reason);
    await this.#clientOf(credential).serve(request, response, this.#menus.for(query));
  }

  #clientOf(credential: Credential): HttpClient {
    const known = this.#clients.get(credential);
    if (known) return known;
    const client = new HttpClient(credential.principal, this.#deps);
    this.#clients.set(credential, client);
    whenAborted(credential.revoked, () => {
      this.#clients.delete(credential);
      client.revoke(credential.revoked.reason);
    });
    return client;
  }

  #fail(response: ServerResponse, error: unknown): void {
    if (!(error instanceof Refusal)) this.#deps.log.error({ err: error }, "mcp_request_failed");
    const outcome = error instanceof Refusal && AUDITED_STATUSES[error.status];
    if (outcome)
      this.#deps.refusals.add(outcome, {
        action: "Mcp",
        peer: response.req.socket?.remoteAddress,
      });
    if (response.writableEnded) return;
    if (response.headersSent) response.destroy();
    else (error instanceof Refusal ? error : new Refusal(500, "See the daemon's log")).sendTo(response);
  }
}

function allowPage(origin: string, response: ServerResponse): void {
  response
    .setHeader("access-control-allow-origin", origin)
    .setHeader("access-control-expose-headers", "mcp-session-id, www-authenticate")
    .setHeader("vary", "origin");
}

function answerPreflight({ headers }: IncomingMessage, response: ServerResponse): void {
  response
    .writeHead(204, {
      "access-control-allow-methods": "POST, GET, DELETE",
      "access-control-allow-headers": headers["access-control-request-headers"] ?? "",
      "access-control-max-age": "600",
    })
    .end();
}
