import type { IncomingMessage, ServerResponse } from "node:http";
import type { Logger } from "pino";
import { messageOf, TenonError } from "#sdk/errors";
import type { Limits } from "../../base/config/limits.js";
import { hasReason } from "../../base/errors.js";
import { whenAborted } from "../../base/waiting.js";
import type { Credential } from "../../policy/access/credentials.js";
import { allowPage, authenticate, challenge, checkHostAndOrigin, type GuardRules } from "../http/guard.js";
import type { Turns } from "../turns.js";
import type { BackendDeps } from "./http-backend.js";
import { HttpClient } from "./http-client.js";
import { Menus } from "./http-menus.js";
import { Refusal, tokenRefusal } from "./http-messages.js";

interface HttpDeps extends BackendDeps {
  readonly rules: GuardRules;
  readonly limits: Limits;
  readonly log: Logger;
  readonly turns: Turns;
}

export const MCP_PATH = "/mcp";
const AUDITED_STATUSES: Readonly<Record<number, string>> = { 401: "BAD_TOKEN", 403: "HOST_OR_ORIGIN" };

export function isForMcp({ url = "" }: IncomingMessage): boolean {
  return /^\/mcp\/?(\?|$)/.test(url);
}

/** MCP's Streamable HTTP transport. */
export class McpOverHttp {
  readonly #deps: HttpDeps;
  readonly #menus = new Menus();
  readonly #clients = new Map<Credential, HttpClient>();

  constructor(deps: HttpDeps) {
    this.#deps = deps;
  }

  handle(request: IncomingMessage, response: ServerResponse, serving: Promise<void>): void {
    this.#serve(request, response, serving).catch((error: unknown) => this.#fail(response, error));
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
  }

  async #serve(request: IncomingMessage, response: ServerResponse, serving: Promise<void>): Promise<void> {
    const { headers, url = "" } = request;
    const { rules, turns } = this.#deps;
    checkHostAndOrigin(headers, rules);
    if (!isForMcp(request)) throw new Refusal(404, `MCP is served at ${MCP_PATH}`);
    if (allowPage(request, response)) return;
    await serving;
    const credential = await authenticate(headers, rules).catch((error: unknown) => {
      if (!(error instanceof TenonError)) throw error;
      if (headers.authorization !== undefined) throw tokenRefusal(error);
      throw new Refusal(401, error.message, { headers: challenge({ hadToken: false }) });
    });
    await turns.wait(credential.principal.id);
    if (response.destroyed) return;
    if (credential.revoked.aborted) throw tokenRefusal(credential.revoked.reason);
    await this.#clientOf(credential).serve(request, response, this.#menus.for(url.split("?")[1] ?? ""));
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

  #fail(response: ServerResponse, thrown: unknown): void {
    const error = hasReason(thrown, "HOST_OR_ORIGIN") ? new Refusal(403, messageOf(thrown)) : thrown;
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
