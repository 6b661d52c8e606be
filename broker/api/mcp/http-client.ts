import type { IncomingMessage, ServerResponse } from "node:http";
import { classifyInboundRequest } from "@modelcontextprotocol/server";
import type { TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { valueAt } from "../../base/json/values.js";
import type { Lease } from "../../base/memory-budget.js";
import type { Principal } from "../../policy/access/principal.js";
import { type BackendDeps, openBackend } from "./http-backend.js";
import {
  countAgainst,
  Refusal,
  readJson,
  requireAccept,
  streamIfSlow,
  tokenRefusal,
} from "./http-messages.js";
import { HttpSessions } from "./http-sessions.js";
import { serveStateless } from "./http-stateless.js";
import { parseBody } from "./large-bodies.js";
import type { Menu } from "./menu.js";
import { createMcpServer, instructionsOf } from "./server.js";

/** Room for the JSON-RPC around the largest input. */
const ENVELOPE_BYTES = 64 * 1024;

/** Everything that one token has open, in either revision. */
export class HttpClient {
  readonly #limits: Limits;
  readonly #newLease: () => Lease;
  readonly #parse: (text: string) => Promise<unknown>;
  readonly #backend: ReturnType<typeof openBackend>;
  readonly #sessions: HttpSessions;
  /** Each with the timer that makes it a stream if it is slow. */
  readonly #responses = new Map<ServerResponse, NodeJS.Timeout | undefined>();
  #subscriptions = 0;

  constructor(principal: Principal, deps: BackendDeps & { limits: Limits }) {
    this.#limits = deps.limits;
    this.#newLease = () => deps.budget.lease(principal.id);
    this.#parse = (text) => parseBody(text, deps.workers, principal.id);
    this.#backend = openBackend(principal, deps);
    this.#sessions = new HttpSessions(deps.limits);
  }

  async serve(request: IncomingMessage, response: ServerResponse, menu: Menu): Promise<void> {
    const { maxOpenRequests } = this.#limits;
    if (this.#responses.size >= maxOpenRequests) {
      throw new Refusal(429, `This client has ${maxOpenRequests} requests open (limits.max_open_requests)`);
    }
    this.#responses.set(response, undefined);
    const lease = this.#newLease();
    countAgainst(response, lease);
    response.once("close", () => {
      clearTimeout(this.#responses.get(response));
      this.#responses.delete(response);
      lease.release();
    });
    if (request.method === "POST") return this.#post(request, response, menu, lease);
    if (request.method === "GET") return this.#sessions.listen(request, response);
    if (request.method === "DELETE") return this.#sessions.delete(request, response);
    throw new Refusal(405, "The method must be POST, GET or DELETE", {
      headers: { allow: "POST, GET, DELETE" },
    });
  }

  /** Ends the streams and cancels the calls, once the token is no longer good. */
  revoke(why: TenonError): void {
    for (const response of this.#responses.keys())
      if (!response.headersSent) tokenRefusal(why).sendTo(response);
    this.close();
  }

  close(): void {
    this.#backend.close();
    this.#sessions.close();
    for (const response of this.#responses.keys()) if (!response.writableEnded) response.destroy();
  }

  async #post(request: IncomingMessage, response: ServerResponse, menu: Menu, lease: Lease): Promise<void> {
    requireAccept(request, "application/json", "text/event-stream");
    const body = await readJson(request, this.#limits.maxPayloadBytes + ENVELOPE_BYTES, lease, this.#parse);
    // The token may have ended while the body came in.
    if (response.writableEnded || response.destroyed) return;
    this.#responses.set(response, streamIfSlow(response));
    if (isOf2025(request, body)) {
      return this.#sessions.post(request, response, body, async (session) =>
        createMcpServer(this.#backend, menu, await instructionsOf(this.#backend, menu)).connect(session),
      );
    }
    if (valueAt(body, ["method"]) === "subscriptions/listen") this.#countSubscription(response);
    return serveStateless(request, response, body, this.#backend, menu);
  }

  #countSubscription(response: ServerResponse): void {
    const max = this.#limits.maxMcpSessions;
    if (this.#subscriptions >= max) {
      throw new Refusal(429, `This client has ${max} subscriptions open (limits.max_mcp_sessions)`);
    }
    this.#subscriptions++;
    response.once("close", () => this.#subscriptions--);
  }
}

function isOf2025({ headers }: IncomingMessage, body: unknown): boolean {
  const version = headers["mcp-protocol-version"];
  const named = typeof version === "string" && { protocolVersionHeader: version };
  return classifyInboundRequest({ httpMethod: "POST", body, ...named }).kind === "legacy";
}
