import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { Code, TenonError } from "#sdk/errors";
import { bearerToken, hostName, isLocal } from "../../base/network/http.js";
import type { Credential } from "../../policy/access/credentials.js";
import { Refusal } from "./http-messages.js";

export interface GuardRules {
  /** The names, in lower case, that this server goes by besides localhost. */
  readonly hosts: readonly string[];
  /** The web pages that may call. */
  readonly origins: readonly string[];
  /** Who a request with no token comes from, if such are let in. */
  readonly anonymous: Credential | undefined;
  findToken(value: string): Credential | undefined | Promise<Credential | undefined>;
}

/** Keeps web pages out, even one whose own name has been pointed at this address (DNS rebinding). */
export function checkHostAndOrigin(headers: IncomingHttpHeaders, { hosts, origins }: GuardRules): void {
  const name = hostName(headers);
  // An IP address cannot be rebound.
  if (name !== "localhost" && !isIP(name) && !hosts.includes(name)) {
    throw new Refusal(403, "The Host header does not name this server (mcp.allowed_hosts)");
  }
  const { origin, host } = headers;
  if (origin === undefined || origins.includes(origin)) return;
  if (origin !== `http://${host}` && origin !== `https://${host}`) {
    throw new Refusal(403, "Pages of this Origin may not call (mcp.allowed_origins)");
  }
}

export async function authenticate(headers: IncomingHttpHeaders, rules: GuardRules): Promise<Credential> {
  if (headers.authorization === undefined) {
    if (rules.anonymous && isLocal(headers)) return rules.anonymous;
    throw new Refusal(401, 'Send "Authorization: Bearer TOKEN", with a token from "tenon token create"', {
      headers: { "www-authenticate": 'Bearer realm="tenon"' },
    });
  }
  const token = bearerToken(headers);
  try {
    const credential = token && (await rules.findToken(token));
    if (credential) return credential;
  } catch (error) {
    throw error instanceof TenonError ? tokenRefusal(error) : error;
  }
  throw tokenRefusal();
}

/** A token that cannot be checked just now is no reason for a client to throw it away. */
export function tokenRefusal(cause?: TenonError): Refusal {
  if (cause?.code === Code.Unavailable) return new Refusal(503, cause.message);
  return new Refusal(401, "The token is unknown, expired or revoked", {
    headers: { "www-authenticate": 'Bearer realm="tenon", error="invalid_token"' },
  });
}
