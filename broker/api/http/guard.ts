// Who may call over HTTP. Every path of every listener is under these rules.
import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { isIP } from "node:net";
import { brokerError } from "../../base/errors.js";
import { bearerToken, hostName, isLocal } from "../../base/network/http.js";
import { type Credential, unauthenticated } from "../../policy/access/credentials.js";

export interface GuardRules {
  /** The names, in lower case, that this server goes by besides localhost. */
  readonly hosts: readonly string[];
  /** The web pages that may call. */
  readonly origins: readonly string[];
  /** Who a request with no token comes from, if such are let in. */
  readonly anonymous: Credential | undefined;
  findToken(value: string): Credential | undefined | Promise<Credential | undefined>;
}

export const BAD_TOKEN_MESSAGE = "The token is unknown, expired or revoked";

const EXPOSED_HEADERS =
  "mcp-session-id, www-authenticate, retry-after, grpc-status, grpc-message, grpc-status-details-bin";

/** Keeps web pages out, even one whose own name has been pointed at this address (DNS rebinding). */
export function checkHostAndOrigin(headers: IncomingHttpHeaders, { hosts, origins }: GuardRules): void {
  const name = hostName(headers);
  // An IP address cannot be rebound.
  if (name !== "localhost" && !isIP(name) && !hosts.includes(name)) {
    throw brokerError("HOST_OR_ORIGIN", "The Host header does not name this server (mcp.allowed_hosts)");
  }
  const { origin, host } = headers;
  if (origin === undefined || origins.includes(origin)) return;
  if (origin !== `http://${host}` && origin !== `https://${host}`) {
    throw brokerError("HOST_OR_ORIGIN", "Pages of this Origin may not call (mcp.allowed_origins)");
  }
}

/** Lets a page whose Origin has been checked read the answer. True if that was all that it asked. */
export function allowPage({ headers, method }: IncomingMessage, response: ServerResponse): boolean {
  if (headers.origin === undefined) return false;
  response
    .setHeader("access-control-allow-origin", headers.origin)
    .setHeader("access-control-expose-headers", EXPOSED_HEADERS)
    .setHeader("vary", "origin");
  if (method !== "OPTIONS") return false;
  response
    .writeHead(204, {
      "access-control-allow-methods": "POST, GET, DELETE",
      "access-control-allow-headers": headers["access-control-request-headers"] ?? "",
      "access-control-max-age": "600",
    })
    .end();
  return true;
}

/** Throws BAD_TOKEN, or why the token cannot be checked just now. */
export async function authenticate(headers: IncomingHttpHeaders, rules: GuardRules): Promise<Credential> {
  if (headers.authorization === undefined) {
    if (rules.anonymous && isLocal(headers)) return rules.anonymous;
    throw unauthenticated('Send "Authorization: Bearer TOKEN", with a token from "tenon token create"');
  }
  const token = bearerToken(headers);
  const credential = token && (await rules.findToken(token));
  if (credential) return credential;
  throw unauthenticated(BAD_TOKEN_MESSAGE);
}

/** What a 401 has to carry. */
export function challenge({ hadToken }: { hadToken: boolean }): OutgoingHttpHeaders {
  return { "www-authenticate": `Bearer realm="tenon"${hadToken ? ', error="invalid_token"' : ""}` };
}
